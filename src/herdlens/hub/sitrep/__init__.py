"""The situation report of a day or a week."""
