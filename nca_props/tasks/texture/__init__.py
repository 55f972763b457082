"""Forming a texture over the whole canvas, keeping it, and repairing it."""
