"""Users' files in, forecasts out."""

from phasecast.tables.reading import describe_series, read_long_table, read_series
from phasecast.tables.writing import write_csv

__all__ = ["describe_series", "read_long_table", "read_series", "write_csv"]
