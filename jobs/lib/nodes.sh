# shellcheck shell=bash disable=SC2154 # `partition` is the caller's
# The nodes of a partition, as Slurm lists them.

# list_nodes KIND: fills `inventory` with a line for each node: name, whether it is idle, busy or
# unusable, and its GPUs. `least_gpus` is 1 if a job of that kind takes only the nodes with GPUs.
list_nodes() {
  local lines
  lines=$(sinfo -hN ${partition:+"--partition=$partition"} --format='%N %P %T %G') || exit 2
  inventory=$(awk -v named="$partition" 'NF && (named != "" || $2 ~ /\*$/) && !seen[$1]++ {
    gpus = 0
    gsub(/\([^)]*\)/, "", $4) # as in gpu:h100:4(S:0-1),nic:2
    for (i = split($4, resources, ","); i > 0; --i)
      if (resources[i] ~ /^gpu:/ && sub(/.*:/, "", resources[i])) gpus += resources[i]
    print $1, ($3 ~ /down|drain|fail|inval|future|unknown|\*/ ? "unusable" : $3 ~ /^idle/ ? "idle" : "busy"), gpus
  }' <<<"$lines")
  [[ -n $inventory ]] ||
    refuse "Slurm lists no node in ${partition:-a default partition}: set $1_partition in $jobs/site.local.sh"
  least_gpus=0
  [[ $1 == cpu || -z $(awk '$3 > 0' <<<"$inventory") ]] || least_gpus=1
}

# nodes_that STATE_PATTERN: those that a job takes unless others are named.
nodes_that() { awk -v state="$1" -v least="$least_gpus" '$2 ~ state && $3 >= least { print $1 }' <<<"$inventory"; }

all_nodes() { nodes_that .; }

# The idle ones come first.
usable_nodes() { nodes_that idle && nodes_that busy; }

# unusable_among HOSTS
unusable_among() { among "$1" "$(awk '$2 == "unusable" { print $1 }' <<<"$inventory")"; }

# gpu_counts HOSTS: each number of GPUs that one of them has, the lowest first.
gpu_counts() {
  awk 'NR == FNR { wanted[$1]; next } $1 in wanted { print $3 }' <(echo "$1") - <<<"$inventory" | sort -nu
}

# with_gpus COUNT HOSTS
with_gpus() { among "$2" "$(awk -v gpus="$1" '$3 == gpus { print $1 }' <<<"$inventory")"; }
