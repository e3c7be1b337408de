"""Snoozed and scheduled mail: setting it aside, and what happens when its time comes."""
