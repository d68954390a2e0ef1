"""What the checks share: drawing samples, and turning findings and mismatches into failures."""
