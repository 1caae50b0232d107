"""The queue, and what a vet does to a report."""
