"""Measurements. docs/measurements.md has their methods and figures; the tests reuse their helpers."""
