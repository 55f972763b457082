"""Growing a pattern from a seed, keeping it, and repairing it."""
