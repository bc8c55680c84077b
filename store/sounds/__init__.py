"""The recordings that a config lists: saving, renaming, removing and exporting them."""
