"""MNI space: the template, alignment to it, and the scanner's shading."""
