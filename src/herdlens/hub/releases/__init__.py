"""Which model the phones get."""
