"""The checks, one `test_*.py` file for each area."""
