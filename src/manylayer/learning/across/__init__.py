"""Rules that read other rows. What they read becomes a column, so the solvers see only one row."""
