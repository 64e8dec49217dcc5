#!/usr/bin/env bash
# The body of `./dev report`: checks and times a device, and writes it all to one text file.
set -euo pipefail

usage="usage: ./dev report [--device ID] [--quick] [FILE]"
root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
gemmctl=$1 conformance=$2
shift 2
device=hip_cdna3:0 quick=false file=

refuse() {
    echo "report: $1" >&2
    exit 2
}

while (($# > 0)); do
    case $1 in
    --device) device=${2:-} && shift ;;
    --quick) quick=true ;;
    -h | --help) echo "$usage" && exit ;;
    -*) refuse "there is no option $1; $usage" ;;
    *)
        [[ -z $file ]] || refuse "one file at most; $usage"
        file=$1
        ;;
    esac
    shift || refuse "--device needs a name, such as hip_cdna3:0"
done
file=${file:-gemmrt-report-$(date -u +%Y%m%d-%H%M%S).txt}
"$gemmctl" explain --device "$device" --dtype bf16 --shape 16x16x16 >/dev/null ||
    refuse "$device cannot be used; see ./dev gemmctl info"
(set -o noclobber && : >"$file") 2>/dev/null || refuse "$file exists, or cannot be created"

# The file grows as the steps run, so that one which hangs the machine leaves what led up to it.
failed=()
step() {
    local title=$1 status=0
    shift
    echo "report: $title" >&2
    printf '\n==== %s ====\n' "$title" >>"$file"
    "$@" >>"$file" 2>&1 || status=$?
    echo "exit status $status" >>"$file"
    ((status == 0)) || failed+=("$title")
}

describe_machine() {
    date -u +%FT%TZ
    git -C "$root" describe --always --dirty 2>/dev/null || echo "not a git checkout"
    uname -srm
    cat /sys/module/amdgpu/version "${ROCM_PATH:-/opt/rocm}/.info/version" 2>/dev/null || true
    "$gemmctl" info
}

# Takes the suite, the shape that stands for it with --quick, and gemmctl's options.
bench() {
    local -a shapes=(--suite "$1")
    ! $quick || shapes=(--shape "$2")
    step "bench ${*:3} ${shapes[*]}" "$gemmctl" bench --device "$device" "${@:3}" "${shapes[@]}"
}

step machine describe_machine
sizes=()
! $quick || sizes=(--size quick --search best)
step conformance "$conformance" --device "$device" "${sizes[@]}"
bench deepseek 16x256x256 --dtype fp8 --b-packing shuffled
bench deepseek 16x256x256 --dtype fp8 --b-packing strided
bench dense 16x256x256 --dtype bf16
bench moe masked:2x16x256x256 --dtype fp8
bench linear 16x256x256 --op linear --dtype fp8
bench linear-4bit 16x256x256 --op linear --dtype mxfp4
bench moe-layer 4x2x256x128x8 --op moe --dtype fp8
bench moe-4bit 4x2x256x128x8 --op moe --dtype mxfp4
if ! $quick && [[ $device == hip_cdna3* ]] && python3 -c 'import aiter, gemmrt' 2>/dev/null; then
    step "beside AITER" python3 "$root/tools/compare/compare.py" --suite aiter
else
    printf '\nNot timed beside AITER, which takes a full run and a python3 with aiter and gemmrt.\n' >>"$file"
fi

printf '\n==== summary ====\nfailed steps: %d\n' "${#failed[@]}" >>"$file"
for title in "${failed[@]}"; do echo "failed: $title"; done | tee -a "$file" >&2
echo "report: wrote $file" >&2
((${#failed[@]} == 0))
