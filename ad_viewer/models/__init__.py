"""Backbones, heads, fusion, Grad-CAM and the bundle format."""
