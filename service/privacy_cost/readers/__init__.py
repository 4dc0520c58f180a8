"""From bytes to rows, once, for tables of people, tables of counts, a query's result and a paste.

Nothing here knows what the columns mean, and only workbooks and Parquet need the `files` extra.
"""
