"""Detecting taught events."""
