"""Measurements of speed, size and accuracy. See docs/benchmarks.md."""
