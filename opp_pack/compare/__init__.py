"""Compares two releases."""
