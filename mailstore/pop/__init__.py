"""POP3 (RFC 1939), with CAPA (2449), STLS (2595), response codes (3206) and AUTH (5034).

The `server` signs a client in, and then hands its commands to a `transaction`.
"""
