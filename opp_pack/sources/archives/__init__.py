"""Readers for archives from outside. They know the formats, and nothing of what the members mean."""
