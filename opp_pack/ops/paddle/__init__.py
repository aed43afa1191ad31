"""Paddle's saved models and programs, and the patches that carry them to a later version."""
