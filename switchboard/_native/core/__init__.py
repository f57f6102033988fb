"""The core is the table, its lock, dispatch and the queue."""
