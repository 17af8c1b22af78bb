"""Training the members on each fold, and fitting their fusion."""
