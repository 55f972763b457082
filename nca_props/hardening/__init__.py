"""Hardening a model on its own failures, and measuring what that changed."""
