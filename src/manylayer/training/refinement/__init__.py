"""The one loop by which long tables and streams are learned from a sample of their rows.

`sample` draws the rows that are searched, `verification` tries rules on all the rows,
`counterexamples` picks among the misses, and `loop` refits with those. `evidence` then settles each
concept's status.
"""
