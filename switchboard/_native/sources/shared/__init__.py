"""The sources' native halves share these modules."""
