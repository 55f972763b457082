"""The GPU back end: one Triton program runs a whole rollout, and a batch may mix any conditions."""
