"""A graph of several tables, which is run one table at a time.

A *link* is a function that reads another table through a key. Its values are joined to its own
table as a hidden column, after which that table's rules read nothing else.
"""
