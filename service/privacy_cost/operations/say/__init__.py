"""Summaries and warnings."""
