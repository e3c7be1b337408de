"""Mail apps under the same faults: `clients` write a `history`, and the `judge` reads it."""
