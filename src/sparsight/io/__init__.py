"""Files to and from scans, labels, cohorts and models."""
