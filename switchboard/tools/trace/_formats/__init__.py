"""Reading and writing saved traces."""
