"""Whole jobs, from files to files. The commands and the widgets are thin faces on these."""
