"""Finding scans on disk, and reading each file format."""
