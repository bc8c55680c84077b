"""From recordings to models, through a cache."""
