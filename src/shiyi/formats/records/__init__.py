"""Formats with a record for each text and its entities, in JSON or Parquet."""
