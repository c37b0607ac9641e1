"""Reading and writing tables."""

from .files import blaming, read_large, read_pieces, read_table, write_csv

__all__ = ["blaming", "read_large", "read_pieces", "read_table", "write_csv"]
