# shellcheck shell=bash
# Waits for what runs in the background.

# await_end PID: returns its code. A plain wait would end at any signal that has a trap.
await_end() {
  local code
  while
    wait "$1"
    code=$?
    kill -0 "$1" 2>/dev/null
  do :; done
  return $code
}
