# shellcheck shell=bash disable=SC2154 # `partition` is the caller's
# The nodes of a partition, as Slurm lists them.

# list_nodes KIND: fills `inventory` with a line for each node: name, whether it is idle, busy or
# unusable, and its GPUs. For the kind gpu, only nodes with GPUs count, if there are any.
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
  [[ $1 == cpu || $(fewest_gpus) == 0 ]] || inventory=$(awk '$3 > 0' <<<"$inventory")
}

all_nodes() { awk '{ print $1 }' <<<"$inventory"; }

# The idle ones come first.
usable_nodes() { awk '$2 == "idle" { print $1 }' <<<"$inventory" && awk '$2 == "busy" { print $1 }' <<<"$inventory"; }

gpus_of() { awk -v host="$1" '$1 == host { gpus = $3 } END { print gpus + 0 }' <<<"$inventory"; }

# On a node that has any, or 0.
fewest_gpus() { awk '$3 > 0 && (!least || $3 < least) { least = $3 } END { print least + 0 }' <<<"$inventory"; }
