"""Single sign-on: the client of OpenID Connect, by which a provider vouches for an account."""
