"""DICOM: from files' headers to series, and from a series to a scan."""
