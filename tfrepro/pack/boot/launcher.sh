#!/bin/sh
# tfrepro for a machine with no network (pack format @FORMAT@). Run: sh THIS_FILE --help
# The first start checks the parts beside this file, and unpacks them under $TFREPRO_UNPACK.
{ # A copy that is cut short lacks the closing brace, and so runs nothing.

parts='
@PARTS@
'
patience=60 # seconds without a sign of life, after which another run's unpacking is taken over

say() { printf '%s\n' "$*" >&2; }

fail() {
    say "tfrepro: $*"
    exit 128
}

find_the_pack() {
    case $0 in /*) self=$0 ;; *) self=$PWD/$0 ;; esac
    while [ -h "$self" ]; do
        target=$(readlink "$self") || fail "Cannot follow the link $self: name the file itself."
        case $target in /*) self=$target ;; *) self=${self%/*}/$target ;; esac
    done
    pack=${self%/*}
}

choose_a_place() {
    place=${TFREPRO_UNPACK:-${TFREPRO_CACHE:-${XDG_CACHE_HOME:-${HOME:-~}/.cache}/tfrepro}/packs}
    case $place in
    /*) ;;
    \~/*) place=${HOME:-}/${place#??} ;;
    *) place=$PWD/$place ;;
    esac
    { mkdir -p "$place" && real=$(cd -P "$place" && pwd -P); } 2>/dev/null ||
        fail "Cannot create $place: set TFREPRO_UNPACK to a folder that you can write to."
    place=$real
    case $place in *[:\;\']*) # they would split LD_LIBRARY_PATH or XLA_FLAGS
        fail "TensorFlow cannot load from $place: set TFREPRO_UNPACK to a path without : ; or '." ;;
    esac
    root=$place/@FORMAT@-@ID@-$(id -u)
}

check_the_machine() {
    [ "$(uname -s) $(uname -m)" = "@SYSTEM@" ] ||
        fail "This pack is for @SYSTEM@, and this machine is $(uname -s) $(uname -m)."
    for tool in tar gzip sha256sum mktemp; do
        command -v $tool >/dev/null || fail "Unpacking needs $tool, which is not on PATH."
    done
}

check_the_parts() {
    missing='' damaged='' python_parts='' data_parts=''
    for part in $parts; do
        name=${part#*:}
        if [ ! -f "$pack/$name" ]; then
            missing="$missing $name"
        elif [ "$(sha256sum <"$pack/$name")" != "${part%:*}  -" ]; then
            damaged="$damaged $name"
        fi
        case $name in
        python*) python_parts="$python_parts $name" ;;
        *) data_parts="$data_parts $name" ;;
        esac
    done
    [ -z "$missing$damaged" ] || fail "The pack in $pack is not whole: copy these parts again.${missing:+
  missing:$missing}${damaged:+
  damaged:$damaged}"
}

# The lock only saves work: each run unpacks in a folder of its own, and renames that at the end.
# It is a plain file, since a shared disk may have no other kind. It names its holder's folder.
take_the_lock() {
    seen='' quiet=0 refused=0
    until (set -C && echo "${work##*/}" >"$lock") 2>/dev/null; do
        [ ! -d "$root" ] || return 1
        if [ ! -e "$lock" ]; then
            [ $((refused += 1)) -lt 20 ] || fail "Cannot write in $place: $way_out"
            continue
        fi
        [ -n "$seen" ] || say "Waiting for another run to unpack"
        holder=$(cat "$lock" 2>/dev/null)
        sign="$holder $(cat "$place/$holder/pulse" 2>/dev/null)"
        [ "$sign" = "$seen" ] && quiet=$((quiet + 1)) || quiet=0
        seen=$sign
        [ $quiet -lt $patience ] || take_over
        sleep 1
    done
    [ ! -d "$root" ]
}

take_over() {
    case $holder in
    */*) ;;
    "${root##*/}".unpacking.?*) mv "$place/$holder" "$work/abandoned" 2>/dev/null ;;
    esac
    [ "$(cat "$lock" 2>/dev/null)" != "$holder" ] || rm -f "$lock" ||
        fail "Cannot remove $lock: set TFREPRO_UNPACK to a folder of your own."
    quiet=0
}

show_signs_of_life() {
    beat=0
    while kill -0 $$ && [ -d "$work" ]; do
        echo $((beat += 1)) >"$work/pulse"
        sleep 1
    done
}

clean_up() {
    [ -z "$child" ] || { kill "$child" && wait "$child"; } 2>/dev/null
    rm -rf "$work/tree"
    [ -z "$pulse" ] || { kill "$pulse" && wait "$pulse"; } 2>/dev/null
    [ "$(cat "$lock" 2>/dev/null)" != "${work##*/}" ] || rm -f "$lock"
    rm -rf "$work"
}

unpack() {
    say "Checking the parts, and unpacking them into $root"
    check_the_parts
    rm -rf "$work/abandoned"
    mkdir "$work/tree" &&
        (cd "$pack/" && cat $python_parts) | gzip -dc | (cd "$work/tree" && TAR_OPTIONS='' tar -xmof - 2>/dev/null) ||
        fail "Could not unpack into $place, whose disk may be full: $way_out"
    python=$work/tree/@PYTHON@/bin/python
    "$python" -I -B -c pass ||
        fail "The packed Python does not run: it needs glibc, and TFREPRO_UNPACK on a disk that allows programs."
    "$python" -I -B "$work/tree/boot/unpack.py" "$root" "$pack/" $data_parts &
    child=$!
    wait $child || exit 128
    child=''
}

unpack_once() {
    lock=$root.lock child='' pulse=''
    way_out="free some space, or set TFREPRO_UNPACK to another folder."
    check_the_machine
    work=$(mktemp -d "$root.unpacking.XXXXXX" 2>/dev/null) || fail "Cannot write in $place: $way_out"
    trap clean_up EXIT
    trap 'say "tfrepro: Interrupted."; exit 130' INT TERM HUP
    : >"$work/owner"
    if take_the_lock; then
        show_signs_of_life >/dev/null 2>&1 &
        pulse=$!
        unpack
    fi
    clean_up
    trap - EXIT INT TERM HUP
}

find_the_pack
choose_a_place
[ -d "$root" ] || unpack_once </dev/null
[ -O "$root" ] || fail "$root is another user's: set TFREPRO_UNPACK to a folder of your own."
python=$root/envs/host/bin/python start=$root/envs/host/bin/tfrepro
unset PYTHONHOME PYTHONPLATLIBDIR
# Python's own status for a broken start is 1, which would mean "reproduced".
[ -f "$start" ] && "$python" -I -S -c '' </dev/null ||
    fail "The unpacked files in $root are damaged: delete that folder, and run again."
exec "$python" -P "$start" "$@"

}
