name: ae-conform
description: Tests a project's copy of the ae event loop against an executable specification.
branding:
  icon: refresh-cw
  color: red

inputs:
  subject:
    description: The project's folder, the loop's source file, a shared library or an executable.
    default: .
  known:
    description: A list of known failures, such as --write-known writes.
    default: ""
  backend:
    description: Which of the source's backends to build (epoll, poll, select, kqueue or evport).
    default: ""
  options:
    description: More options of "ae-conform check", separated by white space. Compiler flags follow "--".
    default: ""

runs:
  using: composite
  steps:
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - name: Build ae-conform and judge the loop
      shell: bash
      env:
        SUBJECT: ${{ inputs.subject }}
        KNOWN: ${{ inputs.known }}
        BACKEND: ${{ inputs.backend }}
        OPTIONS: ${{ inputs.options }}
      run: |
        # GitHub's runners have an older GCC and CMake. Later steps keep those.
        PATH=$("$GITHUB_ACTION_PATH/cmake/toolchain.sh" "$RUNNER_TEMP/ae-toolchain"):$PATH
        read -ra words <<<"${OPTIONS//$'\n'/ }"
        report=$(mktemp -p "$RUNNER_TEMP")
        status=0
        # The report quotes the subject, and the runner must not take any of that for a command.
        echo "::stop-commands::${report##*/}"
        "$GITHUB_ACTION_PATH/run" conform "$SUBJECT" ${KNOWN:+--known "$KNOWN"} \
          ${BACKEND:+--backend "$BACKEND"} "${words[@]}" | tee "$report" || status=$?
        echo "::${report##*/}::"
        sed 's/^/    /' "$report" >>"$GITHUB_STEP_SUMMARY"
        exit "$status"
