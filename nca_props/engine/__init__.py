"""Batches of rollouts. Back ends only advance states and sum what scores need; they know nothing of trials."""
