"""Reading and writing tables."""

from .files import blaming, read_table, write_csv

__all__ = ["blaming", "read_table", "write_csv"]
