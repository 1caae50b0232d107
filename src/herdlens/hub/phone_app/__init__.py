"""The phone app as static files, joined to a model. It needs no extra."""
