"""Our side of the speed table."""
