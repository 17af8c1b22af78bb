"""Training the segmenter, and fitting the norms of its volumes."""
