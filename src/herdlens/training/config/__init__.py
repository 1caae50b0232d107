"""Recipes: their schema, the named ones, and a user's settings over them."""
