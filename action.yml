name: BAP/1 conformance
description: Runs the conformance suite on an adapter of the Brigade Adapter Protocol, or on a REST server, and uploads its reports.

inputs:
  adapter:
    description: The command that starts the adapter, as shell words or a JSON array.
    default: ""
  server:
    description: In place of adapter, the base URL of a running REST server.
    default: ""
  working-directory:
    description: Where the adapter starts. Relative paths in other inputs start here too.
    default: .
  options:
    description: More options for bap-conformance, one a line and unquoted, such as --bap-slow.
    default: ""
  known-failures:
    description: A file of the cases that must fail, one id a line.
    default: ""
  write-known-failures:
    description: Whether the artifact gets known-failures.txt, brought up to date with this run.
    default: "false"
  html:
    description: Whether the artifact gets report.html.
    default: "true"
  repro:
    description: Whether the artifact gets a script in repro/ for each failing case.
    default: "true"
  artifact-name:
    description: The name of the artifact. Each use of the action in one workflow run needs its own.
    default: bap-conformance

outputs:
  verdict:
    description: conformant, partial, not conformant, incomplete or none.
    value: ${{ steps.suite.outputs.verdict }}
  reports:
    description: The directory that holds the reports.
    value: ${{ steps.suite.outputs.reports }}

# Inputs reach the scripts as variables only. An expression inside a script would be run as code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # That Python finds its own library only this way, outside the directory that it was built for.
        lib=${PYTHON%/bin/*}/lib
        export LD_LIBRARY_PATH=$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        echo "lib=$lib" >> "$GITHUB_OUTPUT"
        venv=$(mktemp -d "$RUNNER_TEMP/bap-venv.XXXXXX")
        "$PYTHON" -I -m venv "$venv"
        "$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "bin=$venv/bin" >> "$GITHUB_OUTPUT"

    - id: suite
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BIN: ${{ steps.install.outputs.bin }}
        LIB: ${{ steps.install.outputs.lib }}
        ADAPTER: ${{ inputs.adapter }}
        SERVER: ${{ inputs.server }}
        OPTIONS: ${{ inputs.options }}
        KNOWN_FAILURES: ${{ inputs.known-failures }}
        WRITE_KNOWN_FAILURES: ${{ inputs.write-known-failures }}
        HTML: ${{ inputs.html }}
        REPRO: ${{ inputs.repro }}
      run: |
        export LD_LIBRARY_PATH=$LIB${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        wanted() {
          case $2 in
            true) return 0 ;;
            false) return 1 ;;
            *) echo "::error::The input $1 must be true or false."; exit 4 ;;
          esac
        }
        if [ "${ADAPTER:+1}${SERVER:+1}" != 1 ]; then
          echo "::error::Give the input adapter or the input server, and not both."; exit 4
        fi
        reports=$(mktemp -d "$RUNNER_TEMP/bap-reports.XXXXXX")
        echo "reports=$reports" >> "$GITHUB_OUTPUT"

        args=(${ADAPTER:+"--adapter=$ADAPTER"} ${SERVER:+"--bap-server=$SERVER"})
        args+=("--bap-json=$reports/report.json" "--junitxml=$reports/junit.xml")
        if wanted html "$HTML"; then args+=("--bap-html=$reports/report.html"); fi
        if wanted repro "$REPRO"; then args+=("--bap-repro=$reports/repro"); fi
        if [ -n "$KNOWN_FAILURES" ]; then args+=("--bap-known-failures=$KNOWN_FAILURES"); fi
        if wanted write-known-failures "$WRITE_KNOWN_FAILURES"; then
          if [ -f "$KNOWN_FAILURES" ]; then cp -- "$KNOWN_FAILURES" "$reports/known-failures.txt"; fi
          args+=("--bap-write-known-failures=$reports/known-failures.txt")
        fi
        while read -r option; do
          if [ -n "$option" ]; then args+=("$option"); fi
        done <<< "${OPTIONS//$'\r'/}"

        # A failure quotes the adapter or the server, whose text must not be taken for commands to the runner.
        resume=$("$BIN/python" -I -c 'import secrets; print(secrets.token_hex())')
        echo "::stop-commands::$resume"
        # These are meant for the job's own tests, and could leave cases out.
        unset PYTEST_ADDOPTS PYTEST_PLUGINS
        status=0
        "$BIN/bap-conformance" "${args[@]}" 2>&1 || status=$?
        printf '\n::%s::\n' "$resume"

        "$BIN/python" -I - "$reports/report.json" "$status" <<'PYTHON'
        import json, os, pathlib, sys

        path, status = pathlib.Path(sys.argv[1]), int(sys.argv[2])
        report = json.loads(path.read_bytes()) if path.exists() else {}
        if verdict := report.get("verdict"):
            stuck = sum(each["skipped_for"] == "not_set_up" for each in report["results"])
            counts = "{pass} passed, {fail} failed".format_map(report["summary"])
            counts += f", {report['summary']['skip'] - stuck} skipped" + f", {stuck} not set up" * bool(stuck)
            if left_out := report["selection"]["left_out"]:
                counts += f", {len(left_out)} not selected"
            expected = ", as expected" if verdict == "not conformant" and status == 0 else ""
            line = f"**{verdict}{expected}** ({counts})"
            if stale := report["known_failures"]["passed"]:
                line += f". The list of known failures is out of date: {', '.join(stale)} passed."
        else:
            line = f"**no verdict** (exit status {status}; see the log)"
        with open(os.environ["GITHUB_STEP_SUMMARY"], "a") as summary, open(os.environ["GITHUB_OUTPUT"], "a") as output:
            print(f"BAP/1: {line}", file=summary)
            print(f"verdict={verdict or 'none'}", file=output)
        sys.exit(status or (0 if verdict else 5))
        PYTHON

    - id: upload
      if: ${{ !cancelled() && steps.suite.outputs.reports != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.suite.outputs.reports }}
        if-no-files-found: ignore
