"""One runner for every task: it starts a trial, shocks it, has an engine advance it, and judges it."""
