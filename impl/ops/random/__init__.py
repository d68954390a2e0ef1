"""Each sampler checks its arguments and reduces them to a law, which `draw` writes into the target."""
