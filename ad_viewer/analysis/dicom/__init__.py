"""A result as new DICOM series in the study that its scan came from."""

RESULT_FILES = "ad-viewer-*.dcm"  # the names that `writing.write_dicom` gives
