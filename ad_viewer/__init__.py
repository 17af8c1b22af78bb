"""AD Viewer: browse a brain MRI and explain what a CNN ensemble sees in it. Research use only."""

__version__ = "0.1.0"
