"""Which rank held a distributed job up, and why."""
