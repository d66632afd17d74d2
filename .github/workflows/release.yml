# A tag such as v0.1.0 publishes to GitHub, PyPI, crates.io and the repository of hooks.
# A run by hand only builds.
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
      - run: scripts/release sources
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
      # The program holds texts from the sources, which would get CRLF on Windows.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: scripts/release "$TARGET"
        env:
          TARGET: ${{ matrix.target }}
      - name: Migrate a project with the wheel
        run: |
          python -m pip install --no-index dist/python/*.whl
          cumigrate --fix --verify=none corpus/saxpy
          cumigrate corpus/saxpy
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  # Each place has a job of its own, so that one can be run again without the others.
  archives:
    if: github.event_name == 'push'
    needs: [ci, sources, build]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: scripts/release checksums
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- dist/archives/*
        env:
          GH_TOKEN: ${{ github.token }}

  wheels:
    needs: archives
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: dist/python
          skip-existing: true

  crates:
    needs: archives
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
      # The first version has to be published by hand.
      - id: known
        run: |
          if cargo info --registry crates-io "cumigrate@${GITHUB_REF_NAME#v}"; then
            echo published=true >>"$GITHUB_OUTPUT"
          fi
      - id: crates
        if: steps.known.outputs.published != 'true'
        uses: rust-lang/crates-io-auth-action@v1
      - if: steps.known.outputs.published != 'true'
        run: cargo publish --workspace --locked
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.crates.outputs.token }}

  # The hooks pin a wheel that has to be on PyPI.
  hooks:
    needs: wheels
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/checkout@v5
      - uses: actions/checkout@v5
        with:
          repository: ${{ github.repository }}-pre-commit
          ssh-key: ${{ secrets.HOOKS_DEPLOY_KEY }}
          path: dist/hooks
      - run: scripts/release hooks
      - run: git -C dist/hooks push --atomic origin HEAD "$GITHUB_REF_NAME"
