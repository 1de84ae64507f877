"""From a table, a stream or an old model to a new one."""
