"""CSV, TSV and Parquet, which DuckDB reads and groups. Paths and names never become SQL."""
