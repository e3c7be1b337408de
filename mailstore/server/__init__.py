"""A running server: its settings, its parts put together, its listeners, logs and metrics."""
