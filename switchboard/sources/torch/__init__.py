"""PyTorch's operators, through a dispatch mode."""
