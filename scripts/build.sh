# shellcheck shell=bash disable=SC2154
# Part of ./dev: configures and builds, with all messages on stderr.

# Meson remembers options, so the defaults are stated, to undo those of an earlier run.
read -ra meson_args <<<"-Dhopper=auto -Dcublaslt=auto -Dcdna3=auto ${GEMMRT_MESON_ARGS:-}"
[[ ${CI:-} != true ]] || meson_args+=(-Dwerror=true)

# The loader refuses plugins that anyone may write.
umask o-w

# What decides which parts a build has. Meson does not notice when these change.
build_inputs() {
    local package
    echo "$* ${CUDA_HOME:-} ${ROCM_PATH:-} ${GEMMRT_HIP_HEADERS:-} $(command -v nvcc)"
    for package in clang-19 lld-19 llvm-19-dev libcmocka-dev abigail-tools; do
        if is_installed "$package"; then echo "$package"; fi
    done
}

# Takes the build's name, then Meson's options.
configure() {
    local folder=$build/$1 inputs
    local -a options=("${meson_args[@]}" "${@:2}")
    find_rocm || true
    find_hip_headers
    inputs=$(build_inputs "${options[@]}")
    [[ ! -f $folder/dev-inputs || $inputs != "$(<"$folder/dev-inputs")" ]] || return 0
    say "configuring $folder"
    if [[ -f $folder/build.ninja ]]; then
        meson configure --clearcache "$folder" >/dev/null
        options+=(--reconfigure)
    fi
    if ! meson setup "${options[@]}" "$folder" "$root" >"$folder.log" 2>&1; then
        tail -n 20 "$folder.log" >&2
        return 1
    fi
    sed -n '/^  Parts/,/^$/p' "$folder.log" >&2
    echo "$inputs" >"$folder/dev-inputs"
}

# Takes the build's name, then its targets. It is quiet when there is nothing to do.
compile() {
    local folder=$build/$1
    local -a command=(ninja -C "$folder" ${GEMMRT_JOBS:+"-j$GEMMRT_JOBS"} "${@:2}")
    [[ $("${command[@]}" -n 2>&1) != *"no work to do"* ]] || return 0
    say "building $folder"
    if [[ -t 2 ]]; then
        "${command[@]}" >&2
    elif ! "${command[@]}" >"$folder.log" 2>&1; then
        grep -v '^\[[0-9]*/[0-9]*\] ' "$folder.log" >&2
        return 1
    fi
}

# The value that the release build recorded under a name; see meson.build in this folder.
built_path() { sed -n "s/^$1=//p" "$build/release/scripts/paths.txt"; }

# Builds "gemmctl", "sim" or "conformance", and sets $program and its environment.
build_program() {
    local level=testing lock
    [[ $1 != gemmctl ]] || level=running
    mkdir -p "$build"
    exec {lock}>"$build/lock"
    flock "$lock"
    if [[ -f $build/release/scripts/paths.txt && -n $(built_path "$1") ]]; then
        find_cuda || true
    else
        set_up_for "$level"
    fi
    configure release
    [[ -n $(built_path "$1") ]] || die "this build has no $1: see $build/release/meson-logs"
    compile release "dev-$1"
    exec {lock}>&-

    program=$(built_path "$1")
    export GEMMRT_PLUGIN_PATH=${GEMMRT_PLUGIN_PATH:-$(built_path plugins)}
    if [[ $1 == sim ]]; then
        export LD_LIBRARY_PATH=$program${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        program=$(built_path gemmctl)
    fi
}

# Takes the folder for the wheel, then Meson's options.
build_wheel() {
    local option
    local -a settings=("-Cbuild-dir=$build/wheel" ${GEMMRT_JOBS:+"-Ccompile-args=-j$GEMMRT_JOBS"})
    for option in "${meson_args[@]}" "${@:2}"; do
        settings+=("-Csetup-args=$option")
    done
    require_python wheel || return
    say "building the wheel in $build/wheel"
    if ! PATH=$venv/bin:$PATH python -m build --wheel --no-isolation --outdir "$1" \
        "${settings[@]}" "$root" >"$build/wheel.log" 2>&1; then
        tail -n 30 "$build/wheel.log" >&2
        return 1
    fi
    say "built" "$1"/gemmrt-*.whl
}
