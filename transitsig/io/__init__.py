"""Reading light curves, and reading and writing results."""
