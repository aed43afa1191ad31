"""What CANN's runtime would find and load, worked out from files alone."""
