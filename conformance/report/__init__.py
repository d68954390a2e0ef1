"""Pages rendered from result files."""
