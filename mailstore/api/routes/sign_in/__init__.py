"""The ways to sign in, and what a user sets up for them."""
