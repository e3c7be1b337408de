"""Passkeys, by WebAuthn: the challenges that they sign, and the checks of what they answer."""
