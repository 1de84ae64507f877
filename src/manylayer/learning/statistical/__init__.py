"""The additive unit, for concepts that follow no rule: short, shrunk, and scored on unseen rows."""
