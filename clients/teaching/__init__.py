"""Teaching and correcting: the logic that the command line and the page share."""
