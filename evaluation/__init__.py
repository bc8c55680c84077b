"""Grades, labelled audio, plots and timing."""
