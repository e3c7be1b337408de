"""How a change becomes one numbered commit: plan it, take its difference, and move the head."""
