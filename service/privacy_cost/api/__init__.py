"""HTTP only: the app, its routes, limits, keys, telemetry and the pool for heavy work."""
