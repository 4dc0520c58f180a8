"""The one reader of a query's result or a pasted table of counts, however it comes."""

from .errors import CountTableError
from .layouts import is_query_result
from .reading import Reading, read_result

__all__ = ["CountTableError", "Reading", "is_query_result", "read_result"]
