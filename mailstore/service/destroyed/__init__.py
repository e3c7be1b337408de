"""Destroyed mail: bringing it back, and erasing it."""
