"""What CANN's install scripts add to a package, as ordinary entries."""
