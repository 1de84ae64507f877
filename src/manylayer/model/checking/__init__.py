"""Checking a table against a graph: which cells are wrong, and the lines that list them."""
