"""From bytes to rows. Nothing here knows what the columns mean, and only workbooks and Parquet need an extra."""
