"""Learns what is known of scenes in general, from simulated households."""
