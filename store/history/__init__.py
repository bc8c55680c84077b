"""What was heard, and when nothing could be: an SQLite file beside the config, and optionally the clips."""
