"""One module for each kind of alert. `registry.py` lists them; docs/extending.md adds one."""
