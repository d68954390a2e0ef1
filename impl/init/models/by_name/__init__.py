"""`initialize` without a record: a function runs on each module, and streams come from names."""
