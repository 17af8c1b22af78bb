"""How well single scans are aligned, gated, outlined and scored."""
