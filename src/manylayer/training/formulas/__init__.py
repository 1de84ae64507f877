"""A workbook's own formulas as rules. They are translated and tested, and never run."""
