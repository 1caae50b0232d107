"""The networks, and which of their parameters train."""
