"""Opens what users name: a manifest, a package, a stock .run, a wheel or a directory."""
