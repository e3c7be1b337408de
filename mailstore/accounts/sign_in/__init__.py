"""Checking who someone is, and remembering the answer for as long as it holds."""
