"""The state of a run, and the rules by which its actions add up."""
