"""A file for each route, or family of routes."""
