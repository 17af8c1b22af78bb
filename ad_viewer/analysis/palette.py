"""Colours that mean the same in the window and in the report."""

SEEN_OUTLINE = "#8fe3ff"
THIS_SCAN = "#f0783c"

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
_CLASS_COLOURS = ("#56b4e9", "#e69f00", "#cc79a7", "#009e73", "#f0e442", "#d55e00")


def class_colour(index: int) -> str:
    """The colour of a bundle's class, by its place in the manifest."""
    return _CLASS_COLOURS[index % len(_CLASS_COLOURS)]
