"""Users' files in, forecasts out."""

from phasecast.tables.reading import read_series
from phasecast.tables.writing import forecast_table, write_csv

__all__ = ["forecast_table", "read_series", "write_csv"]
