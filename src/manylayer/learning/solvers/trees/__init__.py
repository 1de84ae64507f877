"""Numeric formulas of any shape, as trees with fitted constants."""
