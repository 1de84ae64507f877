"""Weighted sums that are cut into classes, or compared with each other."""
