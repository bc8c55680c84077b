"""Scenes: the surroundings that a household teaches, and which of them is heard now."""
