"""The commands behind every measured figure. Run them with `python -m`, from the checkout."""
