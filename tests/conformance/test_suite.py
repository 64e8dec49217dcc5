"""Tests of gemmrt-conformance itself: it catches each faulty plugin, and reports in full.

Usage: test_suite.py CONFORMANCE GEMMCTL CPU_PLUGIN FAULTY_PLUGIN_FOLDER
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

CONFORMANCE, GEMMCTL, CPU_PLUGIN, FAULTY_FOLDER = (
    str(Path(each).absolute()) for each in sys.argv[1:5]
)

# Each fault, the cases that show it, and what the failure must say.
WRONG_PLUGINS = {
    "breaks_claim": ("--group epilogue --size quick", r"claims this problem, and refuses it"),
    "crashes": ("--group edges --size quick", r"kernel \S+: crashed: Segmentation fault"),
    "drops_k_tail": ("--group edges --size quick", r"\d+ of \d+ elements are wrong: D\[\d+,\d+\]"),
    "faults": ("--group edges --size quick", r"kernel \S+: executing gave .*illegal address"),
    "hangs": (
        "--group edges --case e4m3fn-bf16/2x3x5/,e4m3fn-f32/2x3x5/ --timeout 1",
        r"kernel \S+: hung",
    ),
    "ignores_maximum": ("--group quantize --case /max.", r"bytes of the scales are wrong"),
    "ignores_scale_stride": ("--group scales --size quick", r"sa\.\S+\.t.*elements are wrong"),
    "ignores_given_scale": (
        "--group quantize-controls --case /given",
        r"bytes of the output are wrong",
    ),
    "linear_does_not_quantize": (
        "--group linear-values --case probed --size small",
        r"elements are wrong: y\[",
    ),
    "linear_has_bits_of_its_own": (
        "--group linear-bits --case two-calls/f16 --size small",
        r"differ from quantisation and then GEMM",
    ),
    "linear_ignores_pow2": ("--group linear-values --case /pow2", r"elements are wrong"),
    "linear_misreads_least_e8m0": (
        "--group linear-mxfp4 --case exponents",
        r"1 of 256 columns: 0;",
    ),
    "linear_scales_whole_rows": (
        "--group linear-values --case probed --size small",
        r"elements are wrong",
    ),
    "linear_swaps_nibbles": ("--group linear-int4 --case /5x136x288/", r"elements are wrong"),
    "mixes_encodings": ("--group values --case codes", r"e4m3fn.*elements are wrong"),
    "moe_cuts_ids_to_32_bits": ("--group moe-routing --case wild/ids.i64", r"is -?nan"),
    "moe_does_not_quantize": ("--group moe-shapes --case /t19h", r"elements are wrong"),
    "moe_drops_repeated_ids": (
        "--group moe-routing --case e9k4/skewed/sw",
        r"token \d+ has experts",
    ),
    "moe_ignores_limit": ("--group moe-values --case .l1.5", r"elements are wrong"),
    "moe_keeps_first_ids": ("--group moe-mxfp4 --case replay/", r"after the inputs had changed"),
    "moe_spreads_nan": ("--group moe-routing --case special", r"\d+ NaN"),
    "moe_takes_tanh_for_erf": ("--group moe-values,moe-16bit --case /gelu/", r"elements are wrong"),
    "varies_between_runs": ("--group determinism --case repeat/e4m3fn-f32/7x", r"its first run"),
    "wraps_at_4_gib": ("--group offsets --case /a.farbatch", r"elements are wrong: D\[1\]"),
    "writes_idle_rows": ("--group grouped --case 264/masked.", r"not its to write"),
    "writes_past_d": ("--group edges --size quick", r"wrote 1 bytes .* of D"),
}

# Each file that the loader must reject, and its reason.
UNLOADABLE_PLUGINS = {
    "no_entry_symbol": r"gemmrt_plugin_v1",
    "not_elf": r"ELF",
    "null_slot": r"execute",
    "short_vtable": r"bytes",
    "wrong_major_version": r"ABI",
}


def run(command, **environment):
    return subprocess.run(
        command, capture_output=True, text=True, check=False, env=os.environ | environment
    )


def conformance(plugin, arguments):
    return run([CONFORMANCE, "--plugin", plugin, *shlex.split(arguments)])


def faulty(name):
    return f"{FAULTY_FOLDER}/{name}.so"


class FaultyPlugins(unittest.TestCase):
    def test_every_built_fault_is_tested(self):
        built = {path.stem for path in Path(FAULTY_FOLDER).glob("*.so")}
        assert built == WRONG_PLUGINS.keys() | UNLOADABLE_PLUGINS.keys()

    def test_the_suite_catches_wrong_plugins(self):
        for name, (arguments, complaint) in WRONG_PLUGINS.items():
            with self.subTest(name):
                result = conformance(faulty(name), arguments)
                assert result.returncode == 1, result.stdout
                assert re.search(f"FAIL .*{complaint}", result.stdout), result.stdout

    def test_the_suite_reports_unloadable_plugins(self):
        for name, reason in UNLOADABLE_PLUGINS.items():
            with self.subTest(name):
                result = conformance(faulty(name), "")
                assert result.returncode == 1
                assert re.search(f"no device to test: .*{reason}", result.stdout), result.stdout
                assert "0 passed, 1 failed" in result.stdout

    def test_unloadable_plugins_do_not_stop_the_others(self):
        path = ":".join([*map(faulty, UNLOADABLE_PLUGINS), CPU_PLUGIN])
        info = json.loads(run([GEMMCTL, "info", "--json"], GEMMRT_PLUGIN_PATH=path).stdout)
        assert [device["id"] for device in info["devices"]] == ["cpu:0"]
        reasons = {Path(plugin["path"]).stem: plugin.get("reason") for plugin in info["plugins"]}
        for name, reason in UNLOADABLE_PLUGINS.items():
            assert re.search(reason, reasons[name])


class Reports(unittest.TestCase):
    def test_the_printed_command_repeats_the_failure(self):
        first = conformance(faulty("drops_k_tail"), "--group random --size quick --seed 7").stdout
        failure, command = re.search(r"(FAIL .*)\n +repeat: (.*)", first).groups()
        again = run(shlex.split(command))
        assert again.returncode == 1
        assert failure in again.stdout
        assert "0 passed, 1 failed" in again.stdout

    def test_groups_go_on_after_a_crash(self):
        result = conformance(faulty("crashes"), "--group edges,device --size quick --jobs 1")
        assert re.search(r"device +[1-9]\d* passed +0 failed", result.stdout)
        assert "an earlier crash leaves no kernel to run" in result.stdout

    def test_a_run_of_no_cases_fails(self):
        for arguments in ("--case no-such-case", "--kernel no-such-name"):
            result = conformance(CPU_PLUGIN, f"--group edges {arguments}")
            assert result.returncode == 1
            assert "no case ran" in result.stdout

    def test_tap_and_junit_agree(self):
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/report.xml"
            arguments = f"--group edges --size quick --tap --junit {path}"
            lines = conformance(faulty("drops_k_tail"), arguments).stdout.splitlines()
            suite = ElementTree.parse(path).getroot()
        failed = sum(line.startswith("not ok ") for line in lines)
        skipped = sum("# SKIP needs --size" in line for line in lines)
        assert failed
        assert skipped
        assert all(re.match(r"#|ok |not ok ", line) for line in lines[:-1])
        assert lines[-1] == f"1..{len(suite)}"
        assert len(suite.findall("testcase/failure")) == failed
        assert len(suite.findall("testcase/skipped")) == skipped
        assert suite.get("failures") == str(failed)

    def test_bad_usage_names_the_cause(self):
        for arguments, cause in {
            "--size huge": "quick, small, medium or large",
            "--jobs 0": "whole number",
            "--group nothing": "no group matches",
            "--plugin /no/such/plugin.so": "No such file",
            "--junit /no/such/report.xml": "cannot write",
        }.items():
            result = conformance(CPU_PLUGIN, arguments)
            assert result.returncode == 2, arguments
            assert cause in result.stderr


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
