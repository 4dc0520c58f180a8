"""The two source papers' experiments."""
