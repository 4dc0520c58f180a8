"""From the wire format to core types, with errors that point into the request."""
