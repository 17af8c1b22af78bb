"""Cohorts, splits, training, fusion fitting and evaluation."""
