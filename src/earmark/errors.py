"""Errors that are shown to the user as one message, with the cause and the remedy."""


class EarmarkError(Exception):
    """Something failed."""

    exit_code = 1


class ConfigError(EarmarkError):
    """Bad usage or config: trying again cannot help."""

    exit_code = 2


class RecordingError(EarmarkError):
    """A recording is missing, damaged, silent or too long."""
