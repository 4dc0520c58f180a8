"""The `privacy-cost` command."""
