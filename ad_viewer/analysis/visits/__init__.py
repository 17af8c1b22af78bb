"""Two scans of one person: the change between visits, and showing one beside the other."""
