"""Rules whose formula, rate or fee differs from row to row. Their parts are searched in turn."""
