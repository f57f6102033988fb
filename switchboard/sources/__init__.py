"""These are the built-in sources. Users reach them by name, through `Switchboard.attach`."""
