"""Training without a terminal: the wizard, its jobs, and the library of models."""

from ad_viewer.gui.training.centre import TrainingCentre

__all__ = ["TrainingCentre"]
