# These run in the project's own environment, because converting imports what the functions depend on.
- id: np2tf-convert
  name: np2tf generated files are up to date
  entry: np2tf convert --check
  language: system
  files: (\.py|(^|/)pyproject\.toml)$
  pass_filenames: false
- id: np2tf-check
  name: np2tf generated files do what the originals do
  entry: np2tf check
  language: system
  files: (\.py|(^|/)pyproject\.toml)$
  pass_filenames: false
