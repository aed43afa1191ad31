"""Opens what users name: a manifest with its staging tree, or a package."""
