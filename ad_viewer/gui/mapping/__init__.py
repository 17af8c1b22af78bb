"""The page that says how a label table belongs to scans, for the wizard and for a batch."""
