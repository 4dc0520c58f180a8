"""The one reader of a query's result or a pasted table of counts, however it comes."""

from .errors import ResultError
from .layouts import is_query_result
from .reading import Reading, read_result

__all__ = ["Reading", "ResultError", "is_query_result", "read_result"]
