- id: colsel-lint
  name: colsel-lint
  description: Check changed scripts and notebooks, and every plan whose table, code or settings changed.
  entry: colsel-lint check --changed
  language: python
  # A plan's table may have any name, and only the plans know which files are theirs.
  files: ""
  # One process, so that a plan is checked once and a shared table is read once.
  require_serial: true
  # A commit that only deletes a plan's table passes no file.
  always_run: true
