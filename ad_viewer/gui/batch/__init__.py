"""The dialog that analyses a whole folder."""

from ad_viewer.gui.batch.dialog import BatchDialog

__all__ = ["BatchDialog"]
