"""A pure function for each route, from a validated request to the JSON of its answer."""
