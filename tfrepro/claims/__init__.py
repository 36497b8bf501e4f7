"""What a report claims, and the check that makes its script say whether that is so."""
