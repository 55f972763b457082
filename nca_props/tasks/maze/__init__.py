"""Finding a shortest path through a maze."""
