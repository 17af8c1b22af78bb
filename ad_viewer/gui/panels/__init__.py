"""The tabs beside the images."""
