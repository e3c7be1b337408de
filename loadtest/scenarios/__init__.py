"""What the commands do. Each module has the name of its command."""
