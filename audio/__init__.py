"""Decoding, resampling, channels, level, and finding the sounds in a recording."""
