"""What can be done to messages and collections, as operations on a plan."""
