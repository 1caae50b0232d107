"""Finding near-duplicate photos, and the groups that a split must keep together."""
