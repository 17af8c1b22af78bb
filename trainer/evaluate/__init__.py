"""Measuring predictions by subject, and reporting them."""
