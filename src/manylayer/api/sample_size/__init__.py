"""`samples_needed`, and its answer as numbers, words and a picture."""
