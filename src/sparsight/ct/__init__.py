"""Head CT: geometry, the candidate region, features, segmenters, volumes and the phantom."""
