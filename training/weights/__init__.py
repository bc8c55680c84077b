"""Rebuilding every weight that ships."""
