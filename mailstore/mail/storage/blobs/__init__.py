"""Large parts of messages in an object store, once for all accounts."""
