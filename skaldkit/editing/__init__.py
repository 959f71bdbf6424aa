"""From a script to an Edit, and mending one. `assemble.py` is the place to start."""
