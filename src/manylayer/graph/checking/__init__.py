"""The cells that break a rule: which to blame, and what they have in common."""
