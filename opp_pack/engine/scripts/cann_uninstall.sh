#!/bin/sh
# Uninstalls every package in this directory. Each installer adds its own line above the last one.
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) || exit
failed=0

# shellcheck disable=SC2317
uninstall_package() {
    (cd -- "$here/$1" && ./uninstall.sh) || failed=1
}

if [ "$#" -gt 0 ]; then
    echo "error: this script takes no arguments" >&2
    exit 2
fi

exit "$failed"
