"""Hear a household's own sounds and scenes, taught from a few recordings."""
