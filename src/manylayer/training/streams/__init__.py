"""Learning from a stream of any length in bounded memory, with checkpoints."""
