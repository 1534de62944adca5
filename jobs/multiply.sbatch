#!/bin/bash
# Multiplies two files.
#
#   submit --nodes=2 multiply a.h5 b.h5
#
#SBATCH --job-name=multiply --output=%x-%j.out --open-mode=append
#SBATCH --time=1:00:00 --signal=B:USR1@60

[[ -n ${SLURM_JOB_ID:-} ]] || { echo "rowgemm: start this job with submit" >&2; exit 2; }
original() { scontrol show job "$SLURM_JOB_ID" | grep -oPm1 'Command=\K.*?\.sbatch'; }
# shellcheck source=jobs/lib/job.sh
. "${ROWGEMM_JOBS:-$(dirname "$(realpath "$(original)")")}/lib/job.sh" || exit 2

run "$output" multiply
