- id: opp-pack-lint
  name: opp-pack lint
  description: Checks the manifest that opp-pack.toml names, and its blocks.
  entry: opp-pack lint --no-stage
  language: python
  language_version: python3.15
  files: (\.xml|(^|/)(opp-pack|pyproject)\.toml)$
  # A block is checked through the manifest that includes it, from which it inherits.
  pass_filenames: false
