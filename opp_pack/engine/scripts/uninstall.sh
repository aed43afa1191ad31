#!/bin/sh
# Uninstalls the package that this directory belongs to, with the engine that opp-pack keeps in the prefix.
here=$(CDPATH='' cd -P -- "$(dirname -- "$0")" && pwd) || exit
prefix=$here
until [ -z "$prefix" ] || [ -d "$prefix/.opp-pack" ]; do prefix=${prefix%/*}; done
engine=$prefix/.opp-pack/engine
if [ ! -f "$engine" ]; then
    echo "error: opp-pack's records of this prefix are missing. Install the package again, and then uninstall it." >&2
    exit 1
fi

# Root runs nothing that another user could have written.
path=$engine
while [ "$(command -p id -u)" = 0 ] && [ -n "$path" ]; do
    if [ -n "$(command -p find "$path" -prune \( ! -user 0 -o ! -perm -1000 \( -perm -002 -o -perm -020 ! -group 0 \) \))" ]; then
        printf 'error: root does not run %s, because another user can change %s\n' "$engine" "$path" >&2
        echo "  Run this as the owner of the prefix. Or use opp-pack uninstall, or the .run file with --uninstall." >&2
        exit 1
    fi
    path=${path%/*}
done
exec /bin/sh "$engine" "$here" "$@"
