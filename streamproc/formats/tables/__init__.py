"""Tables with a row for each event: CSV, TSV, JSON Lines and Parquet."""
