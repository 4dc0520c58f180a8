"""From a query's result or a table of counts, however it comes, to a population."""

from .errors import CountTableError
from .reading import Reading, read_counts, read_result

__all__ = ["CountTableError", "Reading", "read_counts", "read_result"]
