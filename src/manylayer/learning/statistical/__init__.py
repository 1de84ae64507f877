"""Units for concepts that follow no rule: sparse, shrunk, and scored on rows they never saw."""
