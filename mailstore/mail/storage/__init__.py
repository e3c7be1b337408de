"""An account's rows and bodies in the store, and the head that says which state they are of."""
