"""What the operator and the admins of domains can do."""
