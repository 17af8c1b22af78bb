"""From a label table to entries: its columns, and the row that each scan gets."""
