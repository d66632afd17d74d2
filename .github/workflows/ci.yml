name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      # .ci/run takes actionlint from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
      # .ci/run can install these only as root.
      - run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends ament-cmake catkin shellcheck
      # One test mounts a small disk in a namespace of its own.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  other-systems:
    strategy:
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: ./
        with:
          paths: corpus/saxpy
          args: |
            --fix
            --verify=none
      - run: cumigrate corpus/saxpy
