"""A run as a process: its folder, stages, record and status."""
