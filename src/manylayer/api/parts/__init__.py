"""Going through a table a part at a time, in bounded memory."""
