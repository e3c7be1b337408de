"""How each mail program keeps messages, flags and folder names on disk."""
