"""What the engine needs from Linux: safe tree walks, locks, users, signals and workers."""
