#!/bin/sh
# Uninstalls the package that this directory belongs to, with the copy of opp-pack's engine beside this file.
engine=$(dirname -- "$0")/opp-pack.zip
module=uninstaller

