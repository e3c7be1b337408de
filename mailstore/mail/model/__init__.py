"""The values that mail is made of, and the pure functions over them. Nothing here does I/O."""
