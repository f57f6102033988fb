"""What the sources of the `device` domain share."""
