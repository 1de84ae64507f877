"""Rules, faults and explanations in words, laid out for a terminal."""
