"""The segmenter, volumes in millilitres, and their norms."""
