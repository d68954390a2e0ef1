"""Verdicts on samples: whether counts follow a law, and whether values are independent."""
