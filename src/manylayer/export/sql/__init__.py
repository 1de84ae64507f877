"""A program as one SQL query.

`expressions` and `cells` build terms with the `Builder` of a dialect. `steps` spreads the terms'
SQLGlot trees over common table expressions, `query` joins those up, and `printing` lays them out.
"""
