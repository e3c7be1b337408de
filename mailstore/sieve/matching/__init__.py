"""Comparing bytes with keys. Nothing here backtracks."""
