#!/bin/bash
# Times a product that grows with the ranks, on 1, 2, 4 and more of them, up to the whole job.
#
#   submit --nodes=16 weak-scaling --rows-per-rank 16384 --size 32768
#
#SBATCH --job-name=weak-scaling --output=%x-%j.out --open-mode=append
#SBATCH --time=1:00:00 --signal=B:USR1@60
#SBATCH --exclusive --mem=0

[[ -n ${SLURM_JOB_ID:-} ]] || { echo "rowgemm: start this job with submit" >&2; exit 2; }
original() { scontrol show job "$SLURM_JOB_ID" | grep -oPm1 'Command=\K.*?\.sbatch'; }
# shellcheck source=jobs/lib/scaling.sh
. "${ROWGEMM_JOBS:-$(dirname "$(realpath "$(original)")")}/lib/scaling.sh" || exit 2

fall_back --rows-per-rank 16384
default_size 16384
scale
