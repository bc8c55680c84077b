"""Finding the sounds that are worth a question to the user."""
