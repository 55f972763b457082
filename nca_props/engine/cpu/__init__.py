"""The sparse CPU back end: the MLP runs only on cells that are near life and fire."""
