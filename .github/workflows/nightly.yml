# What takes too long for each commit, or can fail with no commit to blame.
name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  nightly:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # The first two print their seeds.
          - name: Properties on a fresh seed
            command: RC_PARAMS=max_success=10000 ./run properties --fresh-seed
          - name: Fuzzing on a fresh seed
            command: ./run fuzz --seconds 600
          - name: The latest clang and libraries
            command: ./run newest --latest
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --init
    timeout-minutes: 180
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: cmake/toolchain.sh "$RUNNER_TEMP/toolchain" >>"$GITHUB_PATH"
      - run: ${{ matrix.command }}
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: findings-${{ strategy.job-index }}
          path: build/fuzz/findings
          if-no-files-found: ignore
