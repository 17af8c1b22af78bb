"""Sections of a scan with heat and outlines on them, the same for the window and the report."""
