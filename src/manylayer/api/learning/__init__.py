"""From a table to a graph: the lesson, what the user knows, and each learner run on them."""
