"""config.yaml: reading it into frozen settings, and editing it in place."""
