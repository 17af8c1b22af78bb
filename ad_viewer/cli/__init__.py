"""Arguments to modes: the window, analyze, train, evaluate and self-test."""
