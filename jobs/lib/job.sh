# shellcheck shell=bash disable=SC2034 # The scripts that source this file use its variables.
# Every batch script sources this file. It names the outputs, launches the steps, stops them cleanly
# on a signal, and works out the verdict.
#
# sbatch runs a copy of the script from another folder. So a script finds this file through
# ROWGEMM_JOBS, which `submit` sets, or else by asking Slurm where the original script is.

# shellcheck source=jobs/lib/settings.sh
. "$(dirname "${BASH_SOURCE[0]}")/settings.sh"
# shellcheck source=jobs/lib/arguments.sh
. "$jobs/lib/arguments.sh"
# shellcheck source=jobs/lib/background.sh
. "$jobs/lib/background.sh"
# shellcheck source=jobs/lib/hosts.sh
. "$jobs/lib/hosts.sh"

readonly pass=0 invalid=2 incomplete=3 slow=10

# Every signal reaches srun as SIGUSR1, which it passes on to the ranks so that they can save their
# results. SIGTERM would make it kill them at once.
stopped='' step=''
stop() {
  stopped=yes
  [[ -z $step ]] || kill -USR1 "$step" 2>/dev/null
}
trap stop USR1 TERM INT HUP

read_settings
find_program

# Slurm gives a job that has a node to itself all of the node's GPUs, so --cpu has to hide them.
program=("$rowgemm") cpu_only=
if [[ ${1:-} == --cpu ]]; then
  program=(env CUDA_VISIBLE_DEVICES= "$rowgemm") cpu_only=yes
  shift
fi
arguments=("$@")
# A requeued job keeps its number, so its output also gets the count of restarts.
output=${SLURM_JOB_NAME//\//-}-$SLURM_JOB_ID${SLURM_RESTART_COUNT:+-again$SLURM_RESTART_COUNT}.h5
! take -o --output || output=$taken
stem=${output%.h5}

# ask_program COMMAND fills `chosen` with the options that the job's arguments or its --config file
# set, under their long names. If the program refuses them, the job ends here.
declare -A chosen
ask_program() {
  local lines key value
  lines=$("$rowgemm" "$1" --settings -o "$output" "${arguments[@]}") || exit $invalid
  while IFS='=' read -r key value; do chosen[$key]=$value; done <<<"$lines"
}

# fall_back OPTION VALUE gives a benchmark a default. It is left out if the --config file sets that
# option, because a flag would override the file.
fall_back() {
  ask_program bench
  [[ -v chosen[${1#--}] ]] || arguments+=("$@")
}

# default_size N sizes the sides that are still open. The program refuses a size if none is.
default_size() {
  ask_program bench
  [[ (-v chosen[m] || -v chosen[rows-per-rank]) && -v chosen[n] && -v chosen[k] ]] || fall_back --size "$1"
}

# job_variable NAME [COMPONENT] prints SLURM_NAME, or its value for that part of a heterogeneous job.
job_variable() {
  local name=SLURM_$1${2:+_HET_GROUP_$2}
  echo "${!name:-}"
}

# ranks_per_node [COMPONENT] prints how many ranks the job has on a node, rounded up.
ranks_per_node() {
  local nodes ranks asked
  nodes=$(job_variable JOB_NUM_NODES "$@")
  ranks=$(job_variable NTASKS "$@")
  asked=$(job_variable NTASKS_PER_NODE "$@")
  if [[ -n $ranks ]]; then echo $(((ranks + nodes - 1) / nodes)); else echo "${asked:-1}"; fi
}

# cpus_per_rank [COMPONENT] prints --cpus-per-task, or else a rank's share of the smallest node.
# shellcheck disable=SC2120
cpus_per_rank() {
  local asked cpus share
  asked=$(job_variable CPUS_PER_TASK "$@")
  cpus=$(job_variable JOB_CPUS_PER_NODE "$@" | tr , '\n' | sort -n | head -n 1)
  cpus=${cpus%%[!0-9]*} # Slurm writes three nodes of 64 CPUs as 64(x3).
  share=$((cpus / $(ranks_per_node "$@")))
  echo "${asked:-$((share > 0 ? share : 1))}"
}

# These options of srun say where the next step runs. In Slurm 22.05 to 23.02, srun does not inherit
# --cpus-per-task from the job.
layout=(--cpus-per-task="$(cpus_per_rank)")

# lay_out NODES RANKS_PER_NODE [SRUN_OPTION...] makes the next step run on a part of the job, and
# sets `step_ranks` to its number of ranks.
lay_out() {
  step_ranks=$(($1 * $2))
  ((step_ranks <= ${SLURM_NTASKS:-step_ranks})) || step_ranks=$SLURM_NTASKS
  layout=(--cpus-per-task="$(cpus_per_rank)" --nodes="$1" --ntasks="$step_ranks"
    --ntasks-per-node="$2" "${@:3}")
}

# On fewer nodes than its TreeWidth, Slurm 22.05's usual PMIx barrier lets one node leave MPI_Init
# before the others. Its first message can then crash a sound node's rank.
export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}

# launch ROWGEMM_ARGUMENT... runs the program under srun, and returns srun's exit code.
launch() {
  local code
  [[ -z $stopped ]] || return $incomplete
  # srun runs in the background, because bash runs no trap while a foreground command is running.
  srun ${mpi:+"--mpi=$mpi"} --kill-on-bad-exit=0 --export=ALL "${layout[@]}" "${program[@]}" "$@" &
  step=$!
  [[ -z $stopped ]] || stop
  await_end "$step"
  code=$?
  step=
  return $code
}

# version_of FILE prints the file's inode and time. The program saves by renaming a new file over
# the old one, so they change with every save.
version_of() { stat -L -c '%i %y' -- "$1" 2>/dev/null; }

is_verdict() { [[ $1 =~ ^([23]|1[0-3])$ ]]; }

# run OUTPUT COMMAND [ARGUMENT...] runs one step with the job's arguments. It returns the verdict
# that the step stored, because srun has exit codes of its own. It sets `launched` to srun's code,
# and `stored` to the output's name, or to nothing if the step stored no result.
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
  # Something can still fail after a pass has been stored, such as writing another output.
  ((verdict == pass)) && is_verdict $launched && return $launched
  return $verdict
}

higher() { echo $(($1 > $2 ? $1 : $2)); }
