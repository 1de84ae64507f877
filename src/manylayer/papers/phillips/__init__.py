"""The experiments of Phillips and Wiles, "Exponential Generalizations" (1993), on N-tuples."""
