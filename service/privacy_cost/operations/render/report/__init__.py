"""Pages to print and sign. Jinja escapes every value, so a name stays text."""
