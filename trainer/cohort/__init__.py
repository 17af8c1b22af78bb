"""Who is in a study: label tables, classes and subjects."""
