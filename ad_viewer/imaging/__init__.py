"""Scans: reading, alignment to MNI, quality, slices, tissue and the atlas."""
