name: CI

on:
  push:
    branches: ["**"]
  pull_request:
  schedule:
    - cron: "17 3 * * *"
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
          # The compatibility checks read an earlier commit.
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
      - uses: Swatinem/rust-cache@v2
      - name: Check, with the longer set on a tag and every night
        run: .ci/run ${{ (github.ref_type == 'tag' || github.event_name == 'schedule') && '--release' || '' }}

  platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - name: Check files out as they are committed
        run: |
          git config --global core.autocrlf false
          git config --global core.symlinks true
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Select the compiler whose messages the compile-fail tests record
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - run: cargo test --locked --workspace --all-features
