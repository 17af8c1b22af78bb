"""From a scan and a bundle to a Result; batches, exports and the report."""
