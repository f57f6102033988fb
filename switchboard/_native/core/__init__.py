"""The table, its lock, dispatch and the queue."""
