# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# What every batch script shares: its outputs' names, its steps, the clean stop and the verdict.
#
# sbatch runs a copy of a script, so each finds this file by ROWGEMM_JOBS, which `submit` sets, or
# else beside the original that Slurm has on record.

# shellcheck source=jobs/lib/settings.sh
. "$(dirname "${BASH_SOURCE[0]}")/settings.sh"
# shellcheck source=jobs/lib/arguments.sh
. "$jobs/lib/arguments.sh"
# shellcheck source=jobs/lib/config.sh
. "$jobs/lib/config.sh"
# shellcheck source=jobs/lib/background.sh
. "$jobs/lib/background.sh"
# shellcheck source=jobs/lib/hosts.sh
. "$jobs/lib/hosts.sh"

readonly pass=0 invalid=2 incomplete=3 slow=10

# SIGTERM would make srun kill the ranks at once. SIGUSR1 is passed on, and lets them save.
stopped='' step=''
stop() {
  stopped=yes
  [[ -z $step ]] || kill -USR1 "$step" 2>/dev/null
}
trap stop USR1 TERM INT HUP

read_settings
find_program

# A job that has a node to itself is given its GPUs unasked, so --cpu hides them.
program=("$rowgemm") cpu_only=
if [[ ${1:-} == --cpu ]]; then
  program=(env CUDA_VISIBLE_DEVICES= "$rowgemm") cpu_only=yes
  shift
fi
arguments=("$@")
# A job that is requeued keeps its number.
output=${SLURM_JOB_NAME//\//-}-$SLURM_JOB_ID${SLURM_RESTART_COUNT:+-again$SLURM_RESTART_COUNT}.h5
! take -o --output || output=$taken
stem=${output%.h5}

# job_variable NAME [COMPONENT]: SLURM_NAME, of one component if the job is heterogeneous.
job_variable() {
  local name=SLURM_$1${2:+_HET_GROUP_$2}
  echo "${!name:-}"
}

# ranks_per_node [COMPONENT]
ranks_per_node() {
  local nodes ranks asked
  nodes=$(job_variable JOB_NUM_NODES "$@")
  ranks=$(job_variable NTASKS "$@")
  asked=$(job_variable NTASKS_PER_NODE "$@")
  if [[ -n $ranks ]]; then echo $(((ranks + nodes - 1) / nodes)); else echo "${asked:-1}"; fi
}

# cpus_per_rank [COMPONENT]: --cpus-per-task, or else a rank's share of the smallest node.
# shellcheck disable=SC2120
cpus_per_rank() {
  local asked cpus share
  asked=$(job_variable CPUS_PER_TASK "$@")
  cpus=$(job_variable JOB_CPUS_PER_NODE "$@" | tr , '\n' | sort -n | head -n 1)
  cpus=${cpus%%[!0-9]*} # as in 64(x3)
  share=$((cpus / $(ranks_per_node "$@")))
  echo "${asked:-$((share > 0 ? share : 1))}"
}

# Where the next step runs. srun does not inherit --cpus-per-task from Slurm 22.05 to 23.02.
layout=(--cpus-per-task="$(cpus_per_rank)")

# lay_out NODES RANKS_PER_NODE [SRUN_OPTION...]: for a step on part of the job. Sets `step_ranks`.
lay_out() {
  step_ranks=$(($1 * $2))
  ((step_ranks <= ${SLURM_NTASKS:-step_ranks})) || step_ranks=$SLURM_NTASKS
  layout=(--cpus-per-task="$(cpus_per_rank)" --nodes="$1" --ntasks="$step_ranks"
    --ntasks-per-node="$2" "${@:3}")
}

# launch ROWGEMM_ARGUMENT...: returns srun's code.
launch() {
  local code
  [[ -z $stopped ]] || return $incomplete
  # In the background, or the shell would take no signal until srun had ended.
  srun ${mpi:+"--mpi=$mpi"} --kill-on-bad-exit=0 --export=ALL "${layout[@]}" "${program[@]}" "$@" &
  step=$!
  [[ -z $stopped ]] || stop
  await_end "$step"
  code=$?
  step=
  return $code
}

# Outputs are put in place by renaming, so this changes with every save.
version_of() { stat -L -c '%i %y' -- "$1" 2>/dev/null; }

is_verdict() { [[ $1 =~ ^([23]|1[0-3])$ ]]; }

# run OUTPUT COMMAND [ARGUMENT...]: one step, with the job's arguments. Returns the verdict that it
# stored, since srun has codes of its own. `stored` is empty if it stored none, and `launched` holds
# srun's code.
run() {
  local file=$1 before verdict
  before=$(version_of "$file")
  launch "${@:2}" -o "$file" "${arguments[@]}"
  launched=$?
  stored=
  [[ $(version_of "$file") == "$before" ]] || stored=$file
  if [[ -z $stored ]]; then
    is_verdict $launched && return $launched
    say "srun returned $launched, and this step stored nothing in $file"
    [[ -n $stopped || $launched -gt 128 ]] && return $incomplete
    ((launched != 1)) || say "1 is a failed launch, or a fault in rowgemm itself: the lines above say which"
    return $invalid
  fi
  "$rowgemm" report "$file" >/dev/null
  verdict=$?
  if ((verdict != launched)); then
    say "srun returned $launched, and this is what $file holds:"
    "$rowgemm" report "$file" >&2
  fi
  # Something can still fail after a pass has been stored, such as another output.
  ((verdict == pass)) && is_verdict $launched && return $launched
  return $verdict
}

higher() { echo $(($1 > $2 ? $1 : $2)); }
