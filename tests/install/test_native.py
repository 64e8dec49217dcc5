import json
import re
import shutil
from pathlib import Path

import pytest
from commands import CHECKOUT, HERE, STRICT, run

COMPILERS = {"c": ("cc", "-std=c11", "-xc"), "c++": ("c++", "-std=c++11", "-xc++")}
HEADERS = sorted(path.name for path in (CHECKOUT / "include/gemmrt").iterdir())


def exported_symbols(library):
    lines = run("nm", "--dynamic", "--defined-only", library).splitlines()
    return {name.partition("@")[0] for _, kind, name in map(str.split, lines) if kind != "A"}


def dynamic_entries(file, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", run("readelf", "--dynamic", file))


def expected_output(install):
    return [*install.pkg_config("--modversion"), "23"]


def test_the_library_exports_its_api_and_nothing_else(install):
    header = (install.prefix / "include/gemmrt/gemmrt.h").read_text()
    declared = set(re.findall(r"^GEMMRT_API [^(;]*\b(gemmrt_\w+)\(", header, re.M))
    assert "gemmrt_gemm" in declared
    assert exported_symbols(install.libdir / "libgemmrt.so") == declared
    assert dynamic_entries(install.libdir / "libgemmrt.so", "SONAME") == ["libgemmrt.so.0"]


def test_plugins_export_one_symbol(install):
    counts = {
        plugin.name: len(exported_symbols(plugin))
        for plugin in (install.libdir / "gemmrt").iterdir()
    }
    assert counts == dict.fromkeys([*counts, "cpu.so"], 1)


def test_libraries_need_only_the_c_library(install):
    for library in install.libdir.rglob("*.so"):
        for needed in dynamic_entries(library, "NEEDED"):
            assert re.match(r"(lib(c|m|dl|pthread)\.so|ld-linux)", needed), library


def test_no_test_equipment_is_installed(install):
    assert {path.name for path in (install.prefix / "bin").iterdir()} == {
        "gemmctl",
        "gemmrt-conformance",
    }
    assert not list(install.prefix.rglob("libamdhip64*"))
    backends = {path.name for path in (CHECKOUT / "backends").iterdir()}
    assert {path.stem for path in (install.libdir / "gemmrt").iterdir()} <= backends


def test_the_manual_page_is_installed(install):
    assert ".SH" in (install.prefix / "share/man/man1/gemmctl.1").read_text()


def test_gemmctl_finds_the_plugins_that_moved_with_it(install):
    info = json.loads(run(install.prefix / "bin/gemmctl", "info", "--json"))
    assert "cpu:0" in [device["id"] for device in info["devices"]]
    assert all(
        Path(plugin["path"]).is_relative_to(install.libdir.resolve()) for plugin in info["plugins"]
    )


def test_the_conformance_suite_starts(install):
    assert "--plugin" in run(install.prefix / "bin/gemmrt-conformance", "--help")


@pytest.mark.parametrize("language", COMPILERS)
@pytest.mark.parametrize("header", HEADERS)
def test_each_header_compiles_alone(install, language, header):
    Path("source").write_text(f"#include <gemmrt/{header}>\n")
    run(*COMPILERS[language], *STRICT, *install.pkg_config("--cflags"), "-fsyntax-only", "source")


@pytest.mark.parametrize("language", COMPILERS)
def test_a_program_builds_with_pkg_config(install, language):
    source = shutil.copy(HERE / "consumer/main.c", ".")
    assert install.build_and_run(*COMPILERS[language], *STRICT, source).split() == expected_output(
        install
    )


def test_a_cmake_project_builds(install):
    shutil.copytree(HERE / "consumer", "consumer")
    run("cmake", "-GNinja", "-Sconsumer", "-Bbuild", f"-DCMAKE_PREFIX_PATH={install.prefix}")
    run("cmake", "--build", "build")
    assert run("build/consumer").split() == expected_output(install)
