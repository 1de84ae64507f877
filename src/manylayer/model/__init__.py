"""The graph of concepts: its file, and predicting, checking, explaining and scoring with it."""
