"""Comparing methods, each of which was trained several times."""
