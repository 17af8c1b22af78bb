"""Change between two scans of one head, measured by registering them in a space halfway."""
