"""Tell at little cost which columns, keys and helpers are worth a closer look."""
