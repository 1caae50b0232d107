"""Receiving reports, and what the hub works out from them."""
