#!/bin/bash
# A long acceptance in equal rounds. A node that is lost or blamed is named and left out, and the
# rest go on. They repeat a round that was cut short, which clears it for them.
#
#   submit --time=26:00:00 soak --duration 24h --rounds 24
#
#SBATCH --job-name=soak --output=%x-%j.out --open-mode=append
#SBATCH --time=14:00:00 --signal=B:USR1@120
#SBATCH --exclusive --mem=0 --no-requeue --no-kill

[[ -n ${SLURM_JOB_ID:-} ]] || { echo "rowgemm: start this job with submit" >&2; exit 2; }
original() { scontrol show job "$SLURM_JOB_ID" | grep -oPm1 'Command=\K.*?\.sbatch'; }
# shellcheck source=jobs/lib/acceptance.sh
. "${ROWGEMM_JOBS:-$(dirname "$(realpath "$(original)")")}/lib/acceptance.sh" || exit 2
# shellcheck source=jobs/lib/duration.sh
. "$jobs/lib/duration.sh"

# Those of the nodes that Slurm has taken from the job, or no longer hears.
dropped() {
  local held
  held=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%N) && [[ -n $held ]] || return 0
  without "$nodes" "$(without "$(unfold "$held")" "$(sinfo -hN --dead --format=%N)")"
}

await_dropped() {
  local end=$((SECONDS + lost_node_seconds))
  say "the round broke off and blames no node: waiting up to $lost_node_seconds s for Slurm's word"
  while [[ -z $stopped && -z $(dropped) ]] && ((SECONDS < end)); do sleep 2; done
}

# leave_out HOSTS WHY
leave_out() {
  [[ -n $1 ]] || return 0
  say "$2: $(fold_hosts "$1")"
  nodes=$(without "$nodes" "$1")
}

blamed_in() {
  "$rowgemm" report "$1" --bad-hosts "${lists[1]}" --force >/dev/null
  unfold "$(<"${lists[1]}")"
}

# Sets `blamed` to all hosts that it blames, and `whole` if it ended in order. Returns its verdict.
run_round() {
  local verdict ranks
  ranks=$(ranks_per_node)
  # The watchdog needs the other ranks alive to name a silent one. A step that has lost a node never
  # ends for Slurm, and keeps its cores, so the next must overlap it.
  lay_out "$(count "$nodes")" "$ranks" --nodelist="$(fold_hosts "$nodes")" --no-kill --overlap
  run "$1" accept --duration "$length" ${absent:+--expect-hosts "$(fold_hosts "$absent")"}
  verdict=$?
  blamed='' whole=''
  if [[ -n $stored ]]; then
    files+=("$stored")
    absent=
    blamed=$(blamed_in "$stored")
    [[ -e $stored.evidence ]] || whole=yes
  elif is_verdict "$launched"; then
    whole=yes
  fi
  return $verdict
}

take --config
config=${taken:-$soak_config}
[[ -r $config ]] || refuse "cannot read $config"
arguments+=(--config "$config")
take --rounds
rounds=${taken:-12}
[[ $rounds =~ ^[1-9][0-9]*$ ]] || refuse "--rounds must be a whole number from 1, not '$rounds'"
take --duration || taken=$(configured_duration "$config") || exit
length=$(round_length "$taken" "$rounds") || exit
take --expect-hosts
absent=$(unfold "$taken") # for the next round to store as missing
expect_gpus "$(ranks_per_node)"

nodes=$(unfold "$SLURM_JOB_NODELIST")
files=() finished=0 gravest=$pass verdict=$pass
for ((attempt = 1; finished < rounds; ++attempt)); do
  [[ -n $nodes && -z $stopped ]] || break
  say "round $((finished + 1)) of $rounds, for $length on $(fold_hosts "$nodes")"
  run_round "$(printf '%s.%02d.h5' "$stem" $attempt)"
  verdict=$?
  before=$nodes
  ((verdict < slow)) || gravest=$(higher "$gravest" $verdict)
  # A blamed node stays out, or a later pass would explain its fault away.
  leave_out "$(among "$nodes" "$blamed")" "blamed, and left out from here on"
  [[ -n $whole$stopped || $nodes != "$before" ]] || await_dropped
  lost=$(dropped)
  leave_out "$lost" "lost by Slurm, and left out from here on"
  absent=$(without "$absent"$'\n'"$lost" '')
  # Going on would only repeat what no node is to blame for, or retry it away.
  if [[ $nodes == "$before" && (-z $whole || ($verdict != "$pass" && -z $blamed)) ]]; then
    gravest=$(higher "$gravest" $verdict)
    break
  fi
  [[ -z $whole || -n $stopped ]] || ((++finished))
done

say "$finished of $rounds rounds came to their end"
[[ $finished == "$rounds" && -z $absent ]] || gravest=$(higher "$gravest" $incomplete)
if ((${#files[@]})); then
  sign_off "${files[@]}"
  exit "$(higher "$gravest" $?)"
fi
exit $((verdict == invalid ? invalid : gravest))
