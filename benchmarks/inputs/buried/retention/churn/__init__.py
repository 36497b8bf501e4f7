"""Fits monthly retention rates to the share of a cohort that is still subscribed."""
