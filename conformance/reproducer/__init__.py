"""A few lines that show a failure with the framework alone, written from the adapter's own source."""
