"""Learning from a long table: search on a sample, verify on all rows, feed back those that fail.

`surveying` reads the table once, `sample` says which rows are searched, `trial` tries rules on all
of them, `feedback` picks among their misses, `mending` learns again, and `evidence` counts.
"""
