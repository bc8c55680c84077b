"""From a class's recordings to its model."""
