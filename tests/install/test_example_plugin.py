import shutil

from commands import CHECKOUT, STRICT, run


def test_the_minimal_plugin_builds_outside_the_tree_and_conforms(install):
    source = shutil.copy(CHECKOUT / "examples/plugin/minimal.c", ".")
    flags = install.pkg_config("--cflags")
    run("cc", "-O2", "-shared", "-fPIC", *STRICT, *flags, source, "-o", "minimal.so")
    suite = install.prefix / "bin/gemmrt-conformance"
    assert "PASSED" in run(suite, "--plugin", "minimal.so", "--size", "small")
