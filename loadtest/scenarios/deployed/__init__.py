"""mailstore as it is deployed, beside Dovecot and beside the last release."""
