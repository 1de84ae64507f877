"""A graph applied to a table: predicted, scored, explained or reported."""
