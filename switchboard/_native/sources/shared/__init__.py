"""What the sources' native halves share."""
