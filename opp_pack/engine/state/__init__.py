"""What a prefix's `.opp-pack/` directory holds."""
