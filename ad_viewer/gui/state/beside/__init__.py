"""What is open beside the scan: an earlier visit, or another series of the same study."""
