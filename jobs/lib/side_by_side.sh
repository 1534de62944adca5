# shellcheck shell=bash
# Runs commands at once, for jobs whose sbatch or salloc lasts as long as they do.

running=()

# alongside COMMAND...: Ctrl-C reaches it, although bash shields what runs in the background. It gets
# no input, or one salloc would take the terminal, and Ctrl-C with it, from the others.
alongside() {
  (trap - INT QUIT && "$@") </dev/null &
  running+=($!)
}

# labelled LABEL COMMAND...: puts the label before each line, to the end of an interrupted command.
labelled() {
  trap : INT
  "${@:2}" 2>&1 | (trap '' INT && exec sed -u "s/^/$1: /")
  return "${PIPESTATUS[0]}"
}

# Returns the highest code once all have ended, which after Ctrl-C they do in their own time.
await_all() {
  local pid code highest=0
  trap : INT
  for pid in "${running[@]}"; do
    await_end "$pid"
    code=$?
    highest=$((code > highest ? code : highest))
  done
  return $highest
}
