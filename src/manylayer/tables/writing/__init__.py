"""Cells out to files and dataframes, as they came or in their natural types."""
