# shellcheck shell=bash
# Reads a duration as the program does, for a job that must divide it.

# configured_duration FILE: the value of that key, or 12h.
configured_duration() {
  local LC_ALL=C text value q=\"\' n=$'\n'
  local gap="([[:space:]]|#[^$n]*$n)*" item="[$q]+[^$q]*[$q]+|[^][:space:]#,$q]+"
  local list="^\[$gap($item)$gap,?$gap]" plain="^($item)[[:blank:]]*(#|$n|$)"
  [[ -f $1 && -r $1 ]] || refuse "cannot read $1"
  text=$(after_key "$1" duration) || { echo 12h; return; }
  if [[ $text =~ $list ]]; then
    value=${BASH_REMATCH[2]}
  elif [[ $text =~ $plain ]]; then
    value=${BASH_REMATCH[1]}
  else
    refuse "cannot read the duration in $1: write it as duration = \"8h\""
  fi
  case $value in
    \"*) value=$(printf %b "${value//\"/}") ;;
    \'*) value=${value//\'/} ;;
    *)
      value=${value//[_]/} value=${value#+}
      [[ ! $value =~ ^0(x[[:xdigit:]]+|o[0-7]+|b[01]+)$ ]] || {
        value=${value/#0o/0}
        value=$((${value/#0b/2#}))
      }
      ;;
  esac
  echo "${value#"$n"}"
}

# round_length TOTAL ROUNDS
round_length() {
  local LC_ALL=C number unit=unreadable
  if [[ ${1,,} =~ ^(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?)(.*)$ ]]; then
    number=${BASH_REMATCH[1]} unit=${BASH_REMATCH[4]// /}
  fi
  [[ $unit =~ ^(ms|s|m|min|h)?$ ]] || refuse "'$1' is not a duration: write it as 30s, 10m or 8h"
  LC_ALL=C awk -v total="$number" -v unit="$unit" -v rounds="$2" 'BEGIN {
    seconds = unit == "h" ? 3600 : unit == "ms" ? 0.001 : unit ~ /^m/ ? 60 : 1
    printf "%.3fs\n", total * seconds / rounds }'
}
