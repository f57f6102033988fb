"""`python -m switchboard`."""

from .cli import main

raise SystemExit(main())
