"""CUDA, as CUPTI's one subscriber."""
