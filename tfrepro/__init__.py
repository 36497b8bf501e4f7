"""Reproducible TensorFlow bugs, run on real releases.

This module stays empty because pytest imports it at start-up in every project where tfrepro is
installed. The public names are listed in docs/api.md.
"""
