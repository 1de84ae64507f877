"""What the text of a cell means: a number, a date, yes or no, or a label."""
