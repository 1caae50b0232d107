"""From predictions on labelled photos to metrics, comparisons and a report."""
