"""The reader's list of visits, with what they recorded of each. Start at `store.py`."""
