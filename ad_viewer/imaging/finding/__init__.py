"""Finding the scans in what the user picked: files, folders, discs and archives."""
