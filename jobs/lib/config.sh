# shellcheck shell=bash
# Looks into the program's config, for a job that must know what it sets. The program checks the rest.

# after_key FILE KEY: all text from that key's value on. Fails if the file does not set it.
after_key() {
  local LC_ALL=C text q=\"\' n=$'\n'
  local key="(^|$n)[[:blank:]]*[$q]?${2}[$q]?[[:blank:]]*=[[:blank:]]*(.*)"
  # Without a byte order mark, carriage returns or spaces that do not break.
  text=$(LC_ALL=C sed '1s/^\xef\xbb\xbf//; s/\r$//; s/\xc2\xa0/ /g' -- "$1")
  [[ $text =~ $key ]] && echo "${BASH_REMATCH[2]}"
}

# chosen OPTION: whether a flag or the config gives it.
chosen() {
  local config name=${1#-}
  given "$1" || { config=$(value_of --config) && after_key "$config" "${name#-}" &>/dev/null; }
}

# fall_back OPTION VALUE: a default that the config can replace too, although flags win over it.
fall_back() { chosen "$1" || arguments+=("$@"); }

# default_size N: for the sides that are left open. The program refuses a size beside all three.
default_size() {
  { chosen -m || chosen --rows-per-rank; } && chosen -n && chosen -k && return
  fall_back --size "$1"
}
