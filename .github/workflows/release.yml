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

  binaries:
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      PROGRAM: throughline${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/set-version "$GITHUB_REF_NAME"
      - run: cargo build --locked --release --package throughline-cli --target "$TARGET"
      - name: Check the version, and archive
        run: |
          cp "target/$TARGET/release/$PROGRAM" .
          test "$("./$PROGRAM" --version)" = "throughline ${GITHUB_REF_NAME#v}"
          tar -czf "throughline-$GITHUB_REF_NAME-$TARGET.tar.gz" "$PROGRAM" README.md LICENSE-APACHE LICENSE-MIT
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: throughline-*.tar.gz
          if-no-files-found: error

  publish:
    # A published version cannot be taken back, so everything that can fail comes first.
    needs: [checks, binaries]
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

  announce:
    needs: publish
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Open the release
        run: |
          sha256sum throughline-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" throughline-*.tar.gz SHA256SUMS \
            --verify-tag --generate-notes --prerelease="$PRERELEASE"
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
