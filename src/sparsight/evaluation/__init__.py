"""Scores against labels, and the statistics and figures that compare methods."""
