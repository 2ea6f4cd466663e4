"""Segment head CT and classify whole slides from a handful of labelled cases."""
