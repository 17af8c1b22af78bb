"""Scans: reading, alignment to MNI, quality and slices."""
