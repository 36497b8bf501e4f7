"""Comparisons that the host makes, and checks that are copied into the scripts that it writes.

All of it runs on Python 3.6, with the standard library and the worker's gauges. A function that is
given arrays imports NumPy when it is called. `source.copying` puts what a script uses into one
file, so no two modules define the same name, and each imports from another by name.
"""
