"""Following outbreaks: cases, clusters, the map, curves and webhooks."""
