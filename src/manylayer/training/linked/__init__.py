"""Learning several tables, each beside what it may read of the others."""
