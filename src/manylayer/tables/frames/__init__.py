"""Dataframes, arrays and other tables in memory, as cells and back again."""
