"""Reading each file format, on disk or in an archive."""
