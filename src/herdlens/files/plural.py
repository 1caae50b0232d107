"""Counts in words."""


def counted(count: int, noun: str) -> str:
    """Such as "1 photo" or "1,200 photos"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
