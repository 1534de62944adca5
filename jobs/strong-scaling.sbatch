#!/bin/bash
# Times the same product on 1, 2, 4 and more ranks, up to the whole job.
#
#   submit --nodes=16 strong-scaling --size 65536
#
#SBATCH --job-name=strong-scaling --output=%x-%j.out --open-mode=append
#SBATCH --time=1:00:00 --signal=B:USR1@60
#SBATCH --exclusive --mem=0

[[ -n ${SLURM_JOB_ID:-} ]] || { echo "rowgemm: start this job with submit" >&2; exit 2; }
original() { scontrol show job "$SLURM_JOB_ID" | grep -oPm1 'Command=\K.*?\.sbatch'; }
# shellcheck source=jobs/lib/scaling.sh
. "${ROWGEMM_JOBS:-$(dirname "$(realpath "$(original)")")}/lib/scaling.sh" || exit 2

default_size 32768
scale
