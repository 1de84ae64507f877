"""Fitters that make up the building blocks which nobody labelled.

Each screens a large family of helpers cheaply and hands the few that look promising to the plain
fitters. A helper is kept only if the rule that holds it is the cheapest.
"""
