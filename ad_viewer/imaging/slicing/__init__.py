"""From an aligned scan to the views and tiles that networks see."""
