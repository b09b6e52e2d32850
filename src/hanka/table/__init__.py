"""A table's cells, and how they are read as numbers, dates or levels."""
