"""Mail that has come in: deciding what becomes of it, filing it, and telling others of it."""
