#!/bin/sh
# Plans and verifies every migration below the current folder as a Slurm job array, and merges the
# shards' reports once all have ended. No project is changed.
#
#     slurm-array.sh SHARDS RESULTS [SBATCH_OPTION...]
#     slurm-array.sh 32 /scratch/me/migration --cpus-per-task=16 --time=4:00:00
#
# Every node must see the current folder and RESULTS, and have cumigrate, CMake and nvcc on PATH.
# Submitting again with the same RESULTS skips what has been verified. Export CCACHE_DIR to share
# compiled objects too.
set -eu

SHARDS=${1:?how many shards?}
RESULTS=$(realpath -m -- "${2:?which folder takes the results?}")
export SHARDS RESULTS
shift 2

# A report of an earlier run must not stand in for a shard that fails in this one.
rm -f "$RESULTS"/shard-*.json "$RESULTS"/shard-*.log "$RESULTS"/patches/*.patch "$RESULTS"/patches/*.md
mkdir -p "$RESULTS"
# In --output, Slurm takes % for the start of a pattern.
logs=$(printf '%s\n' "$RESULTS" | sed 's/%/%%/g')

array=$(sbatch --parsable --job-name=cumigrate --array="1-$SHARDS" \
    --output="$logs/shard-%a.log" "$@" <<'JOB'
#!/bin/sh
cumigrate --diff --verify=build --jobs="${SLURM_CPUS_PER_TASK:-1}" \
    --shard="$SLURM_ARRAY_TASK_ID/$SHARDS" --cache-dir="$RESULTS/cache" \
    --patches="$RESULTS/patches" --format=json >"$RESULTS/shard-$SLURM_ARRAY_TASK_ID.json"
# Findings and verdicts are results, and no failure of the job.
case $? in 0 | 1 | 3 | 4) ;; *) exit 1 ;; esac
JOB
)

sbatch --job-name=cumigrate-merge --dependency="afterany:${array%%;*}" \
    --output="$logs/merge.log" "$@" <<'JOB'
#!/bin/sh
cumigrate merge "$RESULTS"/shard-*.json >"$RESULTS/report.json"
cumigrate merge "$RESULTS"/shard-*.json --format=html >"$RESULTS/report.html"
case $? in 0 | 1 | 3 | 4) ;; *) exit 1 ;; esac
JOB
