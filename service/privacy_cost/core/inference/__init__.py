"""From estimates to intervals, tests and verdicts."""
