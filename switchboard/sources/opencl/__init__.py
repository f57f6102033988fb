"""OpenCL, through a layer in the ICD loader."""
