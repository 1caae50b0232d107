"""Labelled photos: reading a collection, finding copies, auditing and splitting."""
