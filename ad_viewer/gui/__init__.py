"""The window. This process never imports torch."""

import os

# PySide builds each Qt class on first use, and crashes if two threads do that at once, as they
# would while `preload` imports the charts behind the window. This builds them all at import.
os.environ.setdefault("PYSIDE6_OPTION_LAZY", "0")
