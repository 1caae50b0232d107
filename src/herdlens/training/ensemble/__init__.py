"""Paper B's weighted ensemble, and its ablation."""
