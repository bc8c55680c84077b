"""The user's files: config, recordings, the enrolment cache, history and secrets."""
