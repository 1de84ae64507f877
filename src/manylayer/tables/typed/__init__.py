"""From cells to typed columns: guessing a kind, reading as a field says, and spelling again."""
