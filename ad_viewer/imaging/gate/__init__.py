"""The quality checks that decide whether a scan can be judged."""
