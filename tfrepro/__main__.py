import os
import sys

# `python -m` puts the current folder first, and that may be a case with a stranger's modules.
if sys.path[0] == os.getcwd() and os.path.exists("repro.py"):
    del sys.path[0]

from tfrepro.cli import main

main()
