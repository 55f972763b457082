"""Telling the class of an image, or of each of its cells."""
