"""Privatizing data that are held in the clear: a report for each person, or noise on the counts."""
