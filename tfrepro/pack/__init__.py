"""`tfrepro env pack`: all that a run needs, in a folder for a machine with no network."""
