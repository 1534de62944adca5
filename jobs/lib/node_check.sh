# shellcheck shell=bash
# What the prolog and the health check share. Slurm gives them next to no environment.

# shellcheck source=jobs/lib/settings.sh
. "$(dirname "${BASH_SOURCE[0]}")/settings.sh"

check=${0##*/}
logger=(logger)
say() {
  "${logger[@]}" --stderr --tag "rowgemm-$check" --priority daemon.warning -- "$node: $*"
}

# They may be only on the users' MODULEPATH, and the program may well run without them.
without_modules() { say "$1: going on without. If the program needs them, export MODULEPATH in the settings"; }

# Also opens the locks. A health check holds descriptor 8 alone, and prologs share descriptor 9.
begin() {
  read_settings
  find_program
  mkdir -p "$check_folder" || refuse "cannot make $check_folder"
  scratch=$(mktemp -d "$check_folder/scratch.XXXXXX") || refuse "cannot write in $check_folder"
  trap 'rm -rf "$scratch"' EXIT
  exec 8>>"$check_folder/$node.health.lock" 9>>"$check_folder/$node.prolog.lock"
  # Slurm numbers GPUs by their bus, and CUDA by default by their speed.
  export TMPDIR=$scratch SLURMD_NODENAME=$node CUDA_DEVICE_ORDER=PCI_BUS_ID
}

# The processes of the jobs that run here.
job_processes() {
  ps -e -o pid=,ppid=,stat=,comm= | awk '$3 !~ /^Z/ { parent[$1] = $2; daemon[$1] = $4 == "slurmstepd" }
    END { for (pid in daemon) {
      for (above = parent[pid]; above in parent && !daemon[above];) above = parent[above]
      if (!daemon[pid] && above in parent) print pid } }'
}

# The CPUs that no job's process may run on, with commas between them.
free_cpus() {
  local pid
  {
    grep Cpus_allowed_list /proc/self/status
    for pid in $(job_processes); do grep -hs Cpus_allowed_list "/proc/$pid"/task/*/status; done
  } | awk '{ for (i = split($2, ranges, ","); i > 0; --i) {
      last = split(ranges[i], ends, "-")
      for (cpu = ends[1] + 0; cpu <= ends[last] + 0; ++cpu) free[cpu] = NR == 1 } }
    END { for (cpu in free) if (free[cpu]) print cpu }' | sort -n | paste -sd,
}

# A check that must give way to something replaces this.
interrupted() { return 1; }

readonly too_late=124 gave_way=125

# bounded COMMAND...: leaves its output in `said`. A process that hangs in the driver cannot be
# killed, so this never waits for one, and gives it neither the locks nor Slurm's pipes.
bounded() {
  local pid code=''
  "$@" >"$scratch/said" 2>&1 </dev/null 7>&- 8>&- 9>&- &
  pid=$!
  while [[ -z $code ]] && kill -0 $pid 2>/dev/null; do
    if ((SECONDS >= check_seconds)); then
      code=$too_late
    elif interrupted; then
      code=$gave_way
    else
      sleep 0.2
    fi
  done
  if [[ -n $code ]]; then
    disown $pid
    kill -KILL $pid
    for _ in 1 2 3 4 5; do kill -0 $pid && sleep 0.2; done # while it lets go of its GPUs
  else
    wait $pid
    code=$?
  fi 2>/dev/null
  said=$(<"$scratch/said")
  return $code
}

# examine GPUS OPTION...: runs `accept` off the jobs' cores, where any are free, and on the given
# GPUs, or `all`. Succeeds on a pass. Otherwise `finding` is the gravest one that blames this node,
# if any does, and all else has gone to syslog.
examine() {
  local cpus code prefix=(env "CUDA_VISIBLE_DEVICES=$1") log=$check_folder/$node.$check.log
  [[ $1 != all ]] || prefix=(env -u CUDA_VISIBLE_DEVICES)
  cpus=$(free_cpus)
  if [[ -n $cpus ]]; then prefix+=(taskset -c "$cpus"); else prefix+=(nice -n 19); fi
  bounded "${prefix[@]}" "$rowgemm" accept --config "$check_config" "${@:2}"
  code=$?
  finding=
  ((code != gave_way)) || return 1
  echo "$said" >"$log"
  ((code != 0)) || return 0
  finding=$(awk -v node="$node:" '$1 ~ /^(slow|missing|failed|wrong):$/ && $2 == "rank" && $5 == node {
    sub(/ rank [0-9]+ on [^ ]*/, ""); print; exit }' <<<"$said")
  if [[ -n $finding ]]; then
    say "$finding"
  elif ((code == too_late)); then
    say "not drained: the check was ended after $check_seconds s without a finding"
  else
    say "not drained: exit $code: $(grep -m1 -E '^[a-z]+: ' <<<"$(grep -v '^note: ' <<<"$said")" || tail -n 1 <<<"$said")"
  fi
  return 1
}

# Loads nothing, and so is safe beside any job.
count_gpus() {
  examine '' --only census --node-gpus "$check_gpus" --expect-gpus 0 --backend openmp --threads 1
}

readonly blamed=99

# supervise FUNCTION: succeeds only if it ends with `blamed`. Whatever else becomes of it, in the
# site's settings or on a file system that hangs, is logged, and is over within 45 s.
supervise() {
  local pid code
  [[ -t 2 ]] || exec >/dev/null 2>&1 # or Slurm would wait for all that hold its pipes
  set -m                             # for a process group
  (set +m && begin && "$1") &
  pid=$!
  set +m
  while kill -0 $pid 2>/dev/null; do
    if ((SECONDS >= 44)); then
      kill -KILL -- -$pid
      say "not drained: the check itself hung"
      return 1
    fi
    sleep 0.1
  done
  wait $pid
  code=$?
  # 2 is a refusal, which has been logged.
  ((code == 0 || code == 2 || code == blamed)) || say "not drained: the check itself failed with $code"
  ((code == blamed))
}
