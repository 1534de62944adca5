# shellcheck shell=bash
# Sets of hosts: one to a line, or folded as in gpu[001-064].

# As for sbatch, a list with a slash in it is the name of a file.
unfold() {
  local list=$1
  [[ $list != */* ]] || list=$(paste -sd, -- "$list") || return
  [[ -z $list ]] || scontrol show hostnames "$list"
}


fold_hosts() { [[ -z $1 ]] || scontrol show hostlistsorted "$(paste -sd, <<<"$1")"; }
count() { grep -c . <<<"$1"; }

# without HOSTS OTHERS, and among HOSTS OTHERS
without() { grep -vxFf <(printf '\n%s\n' "$2") <<<"$1"; }
among() { without "$1" "$(without "$1" "$2")"; }
