"""Running the checks under pytest: options, isolation, known failures and results."""
