"""From the bytes of a script to its tree. It knows no command by name."""
