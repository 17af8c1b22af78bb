"""The reader's findings, their row in the worklist, and the next visit."""
