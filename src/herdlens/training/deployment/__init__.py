"""Exports of a run or the built-in model for other runtimes, each checked against its source."""
