"""The `parabel` command. Each module imports numba only when its command runs."""
