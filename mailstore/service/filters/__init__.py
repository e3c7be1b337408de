"""Setting what becomes of new mail. `delivery` carries that out."""
