"""The words that every layer shares. Nothing here imports another package."""
