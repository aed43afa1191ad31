"""Reads the packages that opp-pack builds."""
