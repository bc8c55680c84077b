"""The client that carries out the config's `actions:`."""
