"""A graph as SQL, dbt tests, Python, a workbook or the source of a diagram."""
