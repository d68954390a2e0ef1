"""The samplers that are not maps."""
