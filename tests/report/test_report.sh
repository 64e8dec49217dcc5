#!/usr/bin/env bash
# `./dev report` on the cpu device. The conformance suite has its own tests, so `echo` and `false`
# stand in for it.
set -euo pipefail
script=$(realpath "$1") gemmctl=$(realpath "$2")
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"

# Takes the exit status, the stand-in, and the command's arguments.
expect() {
    local status=0
    "$script" "$gemmctl" "${@:2}" || status=$?
    ((status == $1)) || { echo "exit status $status, not $1, for: ${*:2}" >&2 && exit 1; }
}

expect 0 echo --device cpu --quick "my report.txt"
grep -qx -- '--device cpu --size quick --search best' "my report.txt"
[[ $(grep -c '^==== bench' "my report.txt") == 8 ]]
grep -qx 'failed steps: 0' "my report.txt"

gemmctl=true expect 1 false --device cpu --quick failed.txt # once is enough for the benchmarks
grep -qx 'failed: conformance' failed.txt
grep -qx 'failed steps: 1' failed.txt

expect 2 echo --device cpu --quick failed.txt
grep -qx 'failed: conformance' failed.txt
expect 2 echo --device absent:0 other.txt
expect 2 echo --device
expect 2 echo --device cpu one.txt two.txt
[[ $(echo ./*) == "./failed.txt ./my report.txt" ]]
