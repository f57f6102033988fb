"""Recording the events of this process."""
