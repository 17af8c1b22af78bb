"""Recipes: their keys, the built-in ones, and what one will cost."""
