"""Finding the mail of a source, with the folder and the date of each message."""
