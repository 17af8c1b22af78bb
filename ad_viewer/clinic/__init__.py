"""What ties the app to a clinic's own systems: the client of its DICOM archive."""
