name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # The first runs every test under g++, then under clang with sanitizers, and then the lint.
  linux:
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, ./run newest]
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --init # reaps the processes that the tests of containment leave without a parent
    timeout-minutes: 60
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2 # for the compilers, zig and the packaged Redis servers
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: cmake/toolchain.sh "$RUNNER_TEMP/toolchain" >>"$GITHUB_PATH"
      - run: ${{ matrix.command }}

  # The property suite on the simulated kernel, and the pollers' own tests on a real kqueue.
  macos:
    runs-on: macos-15
    timeout-minutes: 30
    env:
      RAPIDCHECK_COMMIT: "184312e"
    steps:
      - uses: actions/checkout@v4
      - run: brew install abseil cmake fmt googletest ninja
      - name: Install RapidCheck, which has no releases
        working-directory: ${{ runner.temp }}
        run: |
          git clone https://github.com/emil-e/rapidcheck
          git -C rapidcheck checkout "$RAPIDCHECK_COMMIT"
          cmake -S rapidcheck -B rapidcheck/build -G Ninja -DCMAKE_BUILD_TYPE=Release \
            -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DCMAKE_INSTALL_PREFIX="$RUNNER_TEMP/prefix"
          cmake --build rapidcheck/build --target install
      - run: cmake --preset release --compile-no-warning-as-error -DCMAKE_PREFIX_PATH="$RUNNER_TEMP/prefix"
      - run: cmake --build --preset release
      - run: ctest --preset release
