"""The functions behind each command. They decide everything, and never print or exit."""
