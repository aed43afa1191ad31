"""Changes a prefix wholly or not at all. Knows nothing of CANN."""
