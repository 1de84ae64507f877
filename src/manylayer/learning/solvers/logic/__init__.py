"""Conditions joined by and, or and not."""
