"""ManageSieve (RFC 5804), by which apps edit an account's Sieve scripts.

The `server` signs a client in, and then hands its `commands` to the service. `syntax` reads and
writes the lines.
"""
