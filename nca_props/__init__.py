"""Property-based tests that find where a neural cellular automaton stops working."""
