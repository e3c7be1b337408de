"""What only the operator's commands do to a store: check, recover and copy it."""
