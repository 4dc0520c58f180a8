"""A regular package, since a dependency installs a `tests` of its own that would win otherwise."""
