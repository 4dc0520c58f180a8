"""Data and typed options in, an answer out. The command and the Python functions share it."""
