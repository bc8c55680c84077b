"""From audio to views: the front end, the encoders, their runtimes and their banks."""
