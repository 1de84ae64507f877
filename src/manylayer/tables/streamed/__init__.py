"""CSV or JSON Lines that may never end.

The bytes are decoded and split as a file's are, but nothing here can look ahead or go back.
It gives each line as it comes, can pass over a malformed one, and knows its place, so that it
can be resumed.
"""
