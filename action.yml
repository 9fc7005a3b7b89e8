name: colsel-lint
description: Find redundant columns and leaks. Annotates the changes, writes a job summary, and can upload SARIF.

inputs:
  paths:
    description: Tables, plans, scripts, notebooks, folders or globs, one on each line.
    default: .
  args:
    description: More options of `colsel-lint check`, quoted as in a shell. Nothing in them is expanded.
    default: ""
  fail-on:
    description: The lightest severity that fails the step (error, warning or never).
    default: error
  upload-sarif:
    description: "Send the findings to code scanning. Needs the permissions `security-events: write` and `actions: read`."
    default: "false"
  category:
    description: Tells this analysis from others of the same commit in code scanning. Give each job its own.
    default: colsel-lint
  python-version:
    description: The Python that runs colsel-lint. The job's own is left as it is.
    default: "3.12"

outputs:
  exit-code:
    description: 0 if it passed, 1 for findings, 2 if something could not be checked.
    value: ${{ steps.check.outputs.exit-code }}
  sarif:
    description: The path of the SARIF file.
    value: ${{ steps.check.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/colsel-lint"
        bin="$RUNNER_TEMP/colsel-lint/bin"
        [ -d "$bin" ] || bin="$RUNNER_TEMP/colsel-lint/Scripts"
        "$bin/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "bin=$bin" >> "$GITHUB_OUTPUT"

    # Inputs arrive through the environment, so that they never become part of the script.
    - id: check
      shell: bash
      env:
        BIN: ${{ steps.install.outputs.bin }}
        PATHS: ${{ inputs.paths }}
        ARGS: ${{ inputs.args }}
        FAIL_ON: ${{ inputs.fail-on }}
        CATEGORY: ${{ inputs.category }}
      run: |
        # Code scanning refuses a second upload in one job under the same category, so later ones are numbered.
        echo "$CATEGORY" >> "$RUNNER_TEMP/colsel-lint-categories"
        uses=$(grep -cxF -- "$CATEGORY" "$RUNNER_TEMP/colsel-lint-categories")
        [ "$uses" = 1 ] || CATEGORY="$CATEGORY-$uses"
        echo "category=$CATEGORY" >> "$GITHUB_OUTPUT"
        out=$(mktemp -d "$RUNNER_TEMP/colsel-lint.XXXXXX")
        "$BIN/python" -I -X utf8 - > "$out/arguments" <<'PYTHON'
        import os, shlex
        paths = filter(None, map(str.strip, os.environ["PATHS"].splitlines()))
        print(*shlex.split(os.environ["ARGS"]), "--", *paths, sep="\0", end="\0")
        PYTHON
        arguments=()
        while IFS= read -r -d '' word; do arguments+=("$word"); done < "$out/arguments"
        status=0
        "$BIN/colsel-lint" check --fail-on "$FAIL_ON" --format github \
          --also markdown "$out/summary.md" --also sarif "$out/results.sarif" "${arguments[@]}" || status=$?
        if [ -f "$out/results.sarif" ]; then
          cat "$out/summary.md" >> "$GITHUB_STEP_SUMMARY"
          echo "sarif=$out/results.sarif" >> "$GITHUB_OUTPUT"
        fi
        echo "exit-code=$status" >> "$GITHUB_OUTPUT"

    # An incomplete run is not uploaded: code scanning would close the alerts of what was not checked.
    - if: inputs.upload-sarif == 'true' && steps.check.outputs.sarif != '' && steps.check.outputs.exit-code != '2'
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.sarif }}
        category: ${{ steps.check.outputs.category }}

    - id: verdict
      shell: bash
      env:
        STATUS: ${{ steps.check.outputs.exit-code }}
      run: exit "$STATUS"
