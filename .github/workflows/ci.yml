name: CI

on:
  push:
    branches: ["**"]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          # The semver check reads an earlier commit.
          fetch-depth: 0
          persist-credentials: false
      - name: Select the compiler whose messages the compile-fail tests record
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: ~/.cache/throughline-ci
          key: tools-${{ hashFiles('.ci/run', '.ci/tools.sh') }}
      - run: e2e/fetch-corpus
      - run: .ci/run
