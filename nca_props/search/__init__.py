"""Falsify and shrink, confirm, bracket. It sees only records and evaluate(cases) -> outcomes."""
