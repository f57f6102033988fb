"""Finding the operator that made a NaN or an infinity which matters."""
