# shellcheck shell=bash disable=SC2154
# Part of ./dev: the stages of `./dev test`. Each leaves its results in $results.

results=$build/results
test_wheel_dir=$build/test-wheel
test_launcher=()

# Runs the function PREFIX_NAME for each name, and goes on after a failure, which it records.
run_steps() {
    local prefix=$1 name status
    for name in "${@:2}"; do
        if ! declare -F "${prefix}_$name" >/dev/null; then
            usage >&2
            exit 2
        fi
    done
    mkdir -p "$results"
    rm -f "$results/$prefix"-*
    for name in "${@:2}"; do
        say "$prefix: $name"
        step=$results/$prefix-$name
        SECONDS=0
        # Not in a condition, where bash would ignore `set -e` throughout the step.
        set +e
        (
            set -e
            "${prefix}_$name"
        )
        status=$?
        set -e
        ((status == 0)) || touch "$step.failed"
        say "$prefix: $name ended with status $status after $SECONDS s"
    done
}

# Takes the build's name, then options for `meson test`.
meson_test() {
    local log=$build/$1/meson-logs/testlog.json status=0
    rm -f "$log"
    "${test_launcher[@]}" meson test -C "$build/$1" --no-rebuild --print-errorlogs \
        ${GEMMRT_JOBS:+--num-processes "$GEMMRT_JOBS"} "${@:2}" || status=$?
    cp "$log" "$step.json"
    # Meson prints only the end of a failed test's output.
    ((status == 0)) || grep -m 10 -A 4 '^not ok' "${log%.json}.txt" || true
    return "$status"
}

# Takes the build's name, the sanitizers, then options for `meson test`.
sanitized_test() {
    # The Hopper kernels take minutes to compile, and no sanitizer sees into them. The tests then
    # build its host code with stub cubins.
    configure "$1" "-Db_sanitize=$2" -Db_lundef=false -Dbuildtype=debugoptimized -Dhopper=disabled
    compile "$1"
    # Before GCC 14 the sanitizers cannot start in an address space as random as newer kernels make.
    if setarch -R true 2>/dev/null; then test_launcher=(setarch -R); fi
    export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1
    # The NVIDIA driver maps memory where ASan would keep a gap.
    if has_nvidia_gpu; then export ASAN_OPTIONS=protect_shadow_gap=0; fi
    meson_test "$1" --timeout-multiplier 4 "${@:3}"
}

run_pytest() {
    # PyTorch's shared cache may hold graphs that were compiled for another build's operators.
    local -x TORCHINDUCTOR_CACHE_DIR=$build/torch-cache
    rm -rf "$TORCHINDUCTOR_CACHE_DIR"
    cd "$root" || return
    "$venv/bin/python" -m pytest -q --tb=short -p no:cacheprovider "--junitxml=$step.xml" "$@"
}

build_test_wheel() {
    local -a options=()
    has_nvidia_gpu || options=(-Dhopper=disabled)
    compgen -G "$test_wheel_dir/*.whl" >/dev/null || build_wheel "$test_wheel_dir" "${options[@]}"
}

test_unit() {
    want_packages "the ABI comparison" abigail-tools
    configure release
    compile release
    meson_test release
}

test_asan() { sanitized_test asan address,undefined --no-suite slow; }

test_tsan() { sanitized_test tsan thread --suite threads; }

# Installs the wheel in $build/site, and the frameworks in the virtual environment.
install_test_wheel() {
    build_test_wheel
    require_python test
    require_python frameworks
    rm -rf "$build/site"
    "$venv/bin/pip" install -q --disable-pip-version-check --no-index --target "$build/site" \
        "$test_wheel_dir"/*.whl
}

test_python() {
    install_test_wheel
    PYTHONPATH=$build/site run_pytest python/tests
}

test_engines() {
    install_test_wheel
    require_python engines
    require_python vllm --no-deps
    PYTHONPATH=$build/site run_pytest tests/engines
}

test_install() {
    require_packages cmake git
    configure release
    compile release
    build_test_wheel
    require_python test
    require_python frameworks
    run_pytest tests/install "--build-dir=$build/release" "--wheel=$(echo "$test_wheel_dir"/*.whl)"
}

run_tests() {
    (($# > 0)) || set -- unit asan tsan python engines install
    set_up_for testing
    set_up_rocm
    # Early, for the HIP headers among them. If it fails, the python stage says so.
    [[ " $* " != *" python "* ]] || require_python frameworks || true
    rm -rf "$test_wheel_dir"
    # The tests choose their own plugins and devices.
    unset GEMMRT_DEVICE GEMMRT_LIBRARY GEMMRT_PLUGIN_PATH GEMMRT_TUNING
    run_steps test "$@"
    python3 "$root/scripts/count_results.py" "$results"/test-*
}
