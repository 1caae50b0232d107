"""The API under /api/v1/, for phones and for other systems."""
