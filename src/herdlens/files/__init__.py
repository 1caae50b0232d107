"""Plumbing for every other layer: atomic writes, tables, JSON, HTML pages and ordered threads."""
