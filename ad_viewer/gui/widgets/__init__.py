"""The theme, and the small widgets that every window uses."""
