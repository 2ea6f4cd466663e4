"""Scores against labels, and the statistics that compare methods."""
