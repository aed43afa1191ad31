"""The lint rules, in one module for each subject."""
