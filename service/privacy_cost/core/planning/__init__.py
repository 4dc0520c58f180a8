"""The cost of privacy, plans, and the choice of a mechanism."""
