"""A model as a workbook: the table, with live formulas in place of its concepts' values."""
