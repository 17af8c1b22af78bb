"""The trainer on real cohorts: grouping, confounds and the published methods."""
