# shellcheck shell=bash disable=SC2154
# Part of ./dev: the linters and formatters. They run in the checkout's root.

sources() { git ls-files --cached --others --exclude-standard -- "$@"; }

native_sources() { sources '*.c' '*.h' '*.cpp' '*.cu' '*.cuh' '*.hip'; }

lint_clang-format() {
    require_packages clang-format-19
    native_sources | xargs -d '\n' clang-format-19 --dry-run --Werror
}

lint_clang-tidy() {
    set_up_for testing
    require_packages clang-tidy-19
    configure release
    compile release # some sources include generated headers
    sources '*.c' | xargs -d '\n' python3 scripts/run_clang_tidy.py "$build/release"
}

lint_ruff() {
    require_python lint
    "$venv/bin/ruff" check --quiet
    "$venv/bin/ruff" format --quiet --diff
}

lint_mypy() {
    require_python lint
    require_python frameworks
    sources '*.py' ':!:tests/' ':!:python/tests/' |
        xargs -d '\n' "$venv/bin/mypy" "--cache-dir=$build/mypy"
}

lint_shellcheck() {
    require_packages shellcheck
    git grep --untracked -lE '^(#!.*[/ ](ba)?sh$|# shellcheck shell=)' |
        xargs -d '\n' shellcheck --external-sources
}

enter_checkout() {
    mkdir -p "$build"
    require_packages git
    cd "$root" || exit
}

run_linters() {
    (($# > 0)) || set -- clang-format clang-tidy ruff mypy shellcheck
    enter_checkout
    run_steps lint "$@"
    if compgen -G "$results/lint-*.failed" >/dev/null; then
        die "failed: $(basename -s .failed "$results"/lint-*.failed | xargs)"
    fi
}

format_sources() {
    enter_checkout
    require_packages clang-format-19
    require_python lint
    native_sources | xargs -d '\n' clang-format-19 -i
    "$venv/bin/ruff" check --quiet --select I --fix
    "$venv/bin/ruff" format --quiet
}
