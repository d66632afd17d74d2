# A tag such as v0.1.0 publishes to GitHub, PyPI and crates.io. A run by hand only builds.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  sources:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag names the version
        if: github.ref_type == 'tag'
        run: test "v$(cargo pkgid --package cumigrate | sed 's/.*[#@]//')" = "$GITHUB_REF_NAME"
      - run: scripts/check-installs
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist/python
      - uses: actions/upload-artifact@v4
        with:
          name: sources
          path: dist

  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          # On Linux this builds against glibc 2.17, which old clusters have.
          manylinux: "2014"
          args: --release --out wheels
      - name: Migrate a project with the wheel, and pack its program
        env:
          TARGET: ${{ matrix.target }}
        run: |
          python -m pip install --no-index wheels/*.whl
          cumigrate --fix --verify=none corpus/saxpy
          cumigrate corpus/saxpy
          program=$(command -v cumigrate)
          if [ "$RUNNER_OS" = Windows ]; then program=${program%.exe}.exe; fi
          scripts/archive "$program" "$TARGET" dist/archives
          cp -R wheels dist/python
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    if: github.event_name == 'push'
    needs: [ci, sources, build]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Publish the archives
        env:
          GH_TOKEN: ${{ github.token }}
        working-directory: dist/archives
        run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- *
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: dist/python
      - id: crates
        uses: rust-lang/crates-io-auth-action@v1
      - run: cargo publish --workspace --locked
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.crates.outputs.token }}
