"""The default learner, which decides everything by one score: bits."""
