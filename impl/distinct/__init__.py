"""`unique` and its relatives."""
