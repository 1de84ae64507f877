"""The public faces: `learn`, `Network`, the estimators and `samples_needed`.

`network` is the front that users hold. Behind it, `learning` makes a graph, by way of `long` if the
table is long, and `applying` and `checking` use one. Any table goes by in `parts`, and `listings`
puts the results into words.
"""
