"""Cuts along one number."""
