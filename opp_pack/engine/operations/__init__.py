"""One module for each thing that users ask of a prefix."""
