"""The audit: one pipeline, and the monitor and the audit of scores that stand on it."""
