"""Many scans at once: one engine for the dialog and the command line."""
