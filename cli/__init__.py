"""The `earmark` command: one module for each subcommand."""
