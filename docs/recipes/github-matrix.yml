# Plans and verifies every migration in a repository on several runners, and merges their reports.
# No project is changed. The artifact `migration` holds the page, the JSON and the patches.
name: CUDA migration

on: workflow_dispatch

permissions:
  contents: read

env:
  # Every runner must have the same version. For one that is not released, which is then compiled,
  # write git+https://github.com/OWNER/cumigrate@REVISION.
  CUMIGRATE: cumigrate==0.1.0

jobs:
  shard:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v5
      - name: Install the tools; add what your projects need
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends ccache ninja-build nvidia-cuda-toolkit
          pipx install "$CUMIGRATE"
      - uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/cache
          key: cumigrate-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: cumigrate-${{ matrix.shard }}-
      - name: Verify this shard
        run: |
          mkdir -p "$RUNNER_TEMP/results"
          export CCACHE_DIR="$RUNNER_TEMP/cache/ccache"
          cumigrate --diff --verify=build --shard="$SHARD/$SHARDS" --format=json \
            --cache-dir="$RUNNER_TEMP/cache" --patches="$RUNNER_TEMP/results/patches" \
            >"$RUNNER_TEMP/results/shard-$SHARD.json" ||
            case $? in 1 | 3 | 4) ;; *) exit 1 ;; esac
      # Also after a failure or a cancellation, so that the next run resumes.
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: ${{ runner.temp }}/cache
          key: cumigrate-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/results

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          merge-multiple: true
      - name: Merge the reports; a missing shard fails this step
        run: |
          pipx install "$CUMIGRATE"
          cumigrate merge shard-*.json >report.json || true
          cumigrate merge shard-*.json --format=html >report.html ||
            case $? in 1 | 3 | 4) ;; *) exit 1 ;; esac
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: migration
          path: .
