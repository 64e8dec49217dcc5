"""Sums the results that ./dev's steps left, and fails unless tests ran and none failed.

A step leaves Meson's log as STEP.json or pytest's as STEP.xml, and STEP.failed if it failed.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

OUTCOMES = ("passed", "failed", "skipped")
CMOCKA_SUMMARY = re.compile(r"^\[  (PASSED|FAILED|SKIPPED) +\] (?:\S+: )?(\d+) test\(s\)", re.M)
TAP_LINE = re.compile(r"^(not )?ok \d+.*?(# SKIP.*)?$", re.M | re.I)
OUTCOME_OF_MESON_RESULT = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}


def count_cases(output: str) -> Counter[str]:
    """Counts the cases inside one test program, where it reports them."""
    counts: Counter[str] = Counter()
    for outcome, number in CMOCKA_SUMMARY.findall(output):
        counts[outcome.lower()] += int(number)
    if not counts:
        for failed, skipped in TAP_LINE.findall(output):
            counts["failed" if failed else "skipped" if skipped else "passed"] += 1
    return counts


def count_meson_test(test: dict[str, Any]) -> Counter[str]:
    outcome = OUTCOME_OF_MESON_RESULT.get(test["result"], "failed")
    counts = count_cases(f"{test.get('stdout', '')}\n{test.get('stderr', '')}")
    # A test that expects failures, of a faulty plugin say, counts as one.
    if counts["failed"] and outcome != "failed":
        counts.clear()
    counts[outcome] = max(counts[outcome], 1)
    return counts


def count_pytest_case(case: ElementTree.Element) -> str:
    details = {child.tag for child in case}
    if details & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in details else "passed"


def count_step(files: list[Path]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for file in files:
        if file.suffix == ".json":
            for line in file.read_text().splitlines():
                counts.update(count_meson_test(json.loads(line)))
        elif file.suffix == ".xml":
            counts.update(map(count_pytest_case, ElementTree.parse(file).iter("testcase")))
    if any(file.suffix == ".failed" for file in files):
        counts["failed"] = max(counts["failed"], 1)
    return counts


def main() -> int:
    files = [path for path in map(Path, sys.argv[1:]) if path.exists()]
    total: Counter[str] = Counter()
    print(f"\n{'step':20}", *(f"{outcome:>8}" for outcome in OUTCOMES))
    for step in sorted({file.stem for file in files}):
        counts = count_step([file for file in files if file.stem == step])
        print(f"{step:20}", *(f"{counts[outcome]:8}" for outcome in OUTCOMES))
        total.update(counts)
    print(", ".join(f"{total[outcome]} {outcome}" for outcome in OUTCOMES))
    return 0 if total["passed"] and not total["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
