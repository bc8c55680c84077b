"""Programs that talk to the daemon."""
