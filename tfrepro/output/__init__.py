"""The one way out: every message, and every file for the user, is written here.

`scrubbing` says what is taken out, `streams` writes to stdout and stderr, and `files` to files.
A test fails if other code prints, or writes a file outside the cache and the scratch folders.
"""
