"""From a cohort's scans to cached tiles, splits and training examples."""
