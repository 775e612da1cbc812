name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  checks:
    uses: ./.github/workflows/ci.yml

  packages:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - if: runner.os == 'Linux'
        run: source .ci/tools.sh && need_static_target && need_apt buildah buildah
      - run: .ci/set-version "$GITHUB_REF_NAME"
      - run: packaging/build dist
      - name: Check the version
        run: |
          python3 -m pip install --no-index dist/*.whl
          test "$(throughline-mcp --version)" = "throughline ${GITHUB_REF_NAME#v}"
      # Every platform writes the same npm launcher, so one copy is kept.
      - if: matrix.os != 'ubuntu-24.04'
        run: rm "dist/throughline-mcp-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist
          if-no-files-found: error

  publish:
    # A published version cannot be taken back, so everything that can fail comes first.
    needs: [checks, packages]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/set-version "$GITHUB_REF_NAME"
      - name: Package and build each crate
        run: cargo publish --workspace --locked --allow-dirty --dry-run
      - uses: rust-lang/crates-io-auth-action@v1
        id: registry
      - name: Publish each crate after those that it depends on
        run: cargo publish --workspace --locked --allow-dirty --no-verify
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.registry.outputs.token }}

  publish-program:
    needs: publish
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - uses: astral-sh/setup-uv@v6
      - run: uv publish --trusted-publishing always ./*.whl
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Publish each platform's npm package, and then the one that depends on them
        run: |
          for package in ./throughline-mcp-[a-z]*.tgz ./throughline-mcp-[0-9]*.tgz; do
            npm publish --tag "$CHANNEL" "$package"
          done
        env:
          CHANNEL: ${{ contains(github.ref_name, '-') && 'next' || 'latest' }}

  announce:
    needs: publish-program
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Open the release
        run: |
          sha256sum throughline-v* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" throughline-v* SHA256SUMS \
            --verify-tag --generate-notes --prerelease="$PRERELEASE"
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
