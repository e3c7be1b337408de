"""A message as tests see it. Each piece is read when it is first asked for, and once."""
