# Containers of a CI job. Arguments: a role, the engine, and more for that role.
role=$1 engine=$2
shift 2

# $1 belongs to the box's user, whatever number that user has where this runs.
give_back='owner=$(stat -c %u:%g "$1") && find "$@" -xdev ! -user "${owner%:*}" -exec chown -h "$owner" {} +'

case $role in
call)
  # The engine's helpers must not bear the attempt's mark: without them it cannot stop a container promptly.
  env -u GATES_ATTEMPT "$engine" "$@" &
  trap 'kill -KILL $! 2>/dev/null; exit 143' TERM
  wait $!
  ;;
end-step)
  name=$1 program=$2 mark=$3
  unset GATES_ATTEMPT
  # Only the step's own user may read its variables, and only root may end what it started with `sudo`.
  left=$("$engine" exec "$name" sh -c "$program" sh "$mark") ||
    exec "$engine" exec --user=0 "$name" sh -c "$program" sh "$mark" $left
  ;;
remove)
  name=$1 image=$2 scripts=$3 tree=$4
  "$engine" kill "$name" >/dev/null 2>&1 # `rm --force` alone gives it ten seconds
  "$engine" rm --force "$name" >/dev/null 2>&1
  # Fetch must be able to read what it made under another user, and the next sync to remove it.
  [ -n "$(find "$scripts" "$tree" -xdev ! -user "$(id -u)" 2>/dev/null | head -n 1)" ] || exit 0
  if [ "$engine" = podman ] && [ "$(id -u)" != 0 ]; then exec podman unshare sh -c "$give_back" sh "$scripts" "$tree"; fi
  exec "$engine" run --rm --user=0:0 --network=none --entrypoint=sh --volume="$scripts:$scripts" --volume="$tree:$tree" \
    -- "$image" -c "$give_back" sh "$scripts" "$tree"
  ;;
esac
