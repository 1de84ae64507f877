"""Files and dataframes in, typed columns out, in one pass down.

`formats` and `frames` give each column's cells as they came. `cells` says what one cell means, and
`typed` turns a column of them into a field and its values. `writing` is the way back, and `table`
is the one gate to all of it. Readers know nothing of typing, nor typing of readers.
"""
