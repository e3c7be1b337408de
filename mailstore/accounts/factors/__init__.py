"""Second factors: what an account has besides its password to prove who is signing in."""
