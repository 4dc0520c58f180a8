"""Array helpers, searches and solvers."""
