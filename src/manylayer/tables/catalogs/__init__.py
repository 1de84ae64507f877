"""Sources that hold tables by name: folders, workbooks and databases."""
