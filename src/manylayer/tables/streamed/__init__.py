"""CSV or JSON Lines that may never end.

Unlike a file's reader, this one cannot look ahead or go back. It gives each line as it comes, can
pass over a malformed one, and knows its place in the bytes, so that it can be resumed.
"""
