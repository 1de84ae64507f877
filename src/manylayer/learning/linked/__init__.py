"""What each table of a database may read of the others: the keys, and the links through them."""
