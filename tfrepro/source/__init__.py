"""Reading and rewriting Python. Nothing here runs it."""
