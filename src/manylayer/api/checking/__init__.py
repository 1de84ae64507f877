"""A table checked against a graph, and the lines that list its wrong cells."""
