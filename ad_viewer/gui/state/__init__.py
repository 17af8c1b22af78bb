"""What is open and shown, apart from any widget, and the link to the worker."""
