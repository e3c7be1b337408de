"""Every type of data but Email, with a module for each."""
