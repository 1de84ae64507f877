"""Sparse weighted sums of features: exact, rounded, in steps, or modulo a number."""
