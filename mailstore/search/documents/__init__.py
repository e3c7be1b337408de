"""Reading the text of PDF and office files, in a child process that may fail without harm."""
