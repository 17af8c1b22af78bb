"""Which visit a scan or a row is of, and which row is therefore the scan's."""
