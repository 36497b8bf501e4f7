"""Comparisons that the host makes, and that are also copied into the scripts that it writes.

So this package runs on Python 3.6, and imports only itself and the standard library. A function
that is given arrays imports NumPy when it is called.
"""
