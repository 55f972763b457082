"""Findings to tables, figures and pages. It sees only records."""
