"""From a query's result or a table of counts, however it comes, to a population."""
