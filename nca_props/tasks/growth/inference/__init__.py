"""Working out what a card leaves out, by growing the candidates."""
