"""Writing a trained model and its card."""
