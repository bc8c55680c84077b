"""From views to the starts and ends of events."""
