"""How training runs: tasks, threads, arrays on disk, and resuming."""
