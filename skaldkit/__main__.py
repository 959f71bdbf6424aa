"""`python -m skaldkit` is the `skaldkit` command."""

from skaldkit.cli import main

raise SystemExit(main())
