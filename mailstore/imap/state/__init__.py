"""What a connection remembers between commands, and how its client is kept in step."""
