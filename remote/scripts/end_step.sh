# End a step's processes from inside the container. Arguments: the `NAME=VALUE` that marks them, and ids
# that are known to be the step's. It needs only /proc and the shell's own commands, and spares other steps'.
# If some would not end, it prints their ids and fails.
mark=$1
shift
found=" $* "

is_found() { case $found in *" $1 "*) ;; *) return 1 ;; esac; }

# `read` drops the NULs between the variables.
is_marked() {
  while IFS= read -r variables || [ -n "$variables" ]; do
    case $variables in *"$mark"*) return 0 ;; esac
    variables=
  done <"/proc/$1/environ"
  return 1
}

# One that has cleared its environment is known by its parent or its session.
find_living() {
  living=
  for folder in /proc/[0-9]*; do
    pid=${folder#/proc/}
    read -r stat <"$folder/stat" || continue
    set -- ${stat##*) }
    state=$1 parent=$2 session=$4
    if ! is_found "$pid"; then
      is_found "$parent" || is_found "$session" || is_marked "$pid" || continue
      found="$found$pid "
    fi
    [ "$state" = Z ] || living="$living $pid" # the container's first process reaps nothing
  done
  return 0
} 2>/dev/null

tell_time() { IFS=. read -r now fraction </proc/uptime; }

# Ids wrap round, so a child may be listed before its parent.
until [ "$found" = "${before-}" ]; do
  before=$found
  find_living
done
kill -TERM $living 2>/dev/null
kill -CONT $living 2>/dev/null # a stopped process would never act on it
tell_time
began=$now
while find_living && [ -n "$living" ]; do
  tell_time
  [ $((now - began)) -lt 2 ] || kill -KILL $living 2>/dev/null
  [ $((now - began)) -lt 5 ] || { echo $living; exit 1; }
  sleep 0.05 2>/dev/null # without it, this only spins
done
