#!/usr/bin/env python3
"""Fits the constants of a Hopper cost model to timings, and writes them into its source file.

The fit minimises the squared error of the logarithm of the time, weighted towards each problem's
fastest kernels, plus the time that is lost by following the model's choice.
It needs NumPy and SciPy.
"""

import argparse
import csv
import ctypes
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Vector = NDArray[np.float64]

HERE = Path(__file__).parent
STRUCT = r"typedef struct {} \{{(.*?)\}}"
TABLE = re.compile(r"FITTED (\w+) (\w+) = \{(.*?)\};", re.DOTALL)
CONSTANT = re.compile(r"\.(\w+) = ([^,]+),")

# The model's choice is softened to these temperatures in turn, so that it has a gradient.
TEMPERATURES = (0.04, 0.02, 0.01)
REGRET_WEIGHT = 2.0
LEVEL_WEIGHT = 1.0  # of an error that all of a problem's kernels share, which changes no choice
UNPLANNED_HANDICAP = 10.0  # in the logarithm of the time
PRIOR_WEIGHT = 0.01  # keeps a constant that the timings say nothing about where it is


class Model:
    """A cost model's library, with its timings sorted by problem."""

    def __init__(self, library: Path, source: str, timings: Path) -> None:
        self.library = ctypes.CDLL(str(library.resolve()))
        self.library.read_timing.restype = ctypes.c_void_p
        self.library.is_unplanned.restype = ctypes.c_bool
        self.constants: dict[tuple[str, str], ctypes.c_double] = {}
        for struct, table, body in TABLE.findall(source):
            (members,) = re.findall(STRUCT.format(struct), source, re.DOTALL)
            fields = re.findall(r"double (\w+);", members)
            address = ctypes.addressof(ctypes.c_double.in_dll(self.library, table))
            for name, _ in CONSTANT.findall(body):
                place = address + fields.index(name) * ctypes.sizeof(ctypes.c_double)
                self.constants[table, name] = ctypes.c_double.from_address(place)

        with timings.open(newline="") as file:
            rows = sorted(list(csv.reader(file))[1:])
        handles = [self.read(" ".join(problem), kernel) for *problem, kernel, _ in rows]
        self.timings = (ctypes.c_void_p * len(rows))(*handles)
        self.unplanned = np.array([self.library.is_unplanned(ctypes.c_void_p(h)) for h in handles])
        names = [" ".join(row[:-2]) for row in rows]
        changes = np.array([i == 0 or name != names[i - 1] for i, name in enumerate(names)])
        self.starts = np.flatnonzero(changes)
        self.problem_of = np.cumsum(changes) - 1
        self.problems = [names[start] for start in self.starts]
        self.times: Vector = np.log([float(row[-1]) for row in rows])
        self.losses = self.above_least(self.times)

    def read(self, problem: str, kernel: str) -> int:
        handle: int | None = self.library.read_timing(problem.encode(), kernel.encode())
        if handle is None:
            raise SystemExit(f"the model cannot run {kernel} on {problem}")
        return handle

    def above_least(self, values: Vector) -> Vector:
        least: Vector = np.minimum.reduceat(values, self.starts)[self.problem_of]
        return values - least

    def behind_choice(self, estimates: Vector) -> Vector:
        """What the planner never chooses comes last, although it counts for the fastest time."""
        return self.above_least(estimates + self.unplanned * UNPLANNED_HANDICAP)

    def shares(self, weights: Vector) -> Vector:
        totals: Vector = np.add.reduceat(weights, self.starts)[self.problem_of]
        return weights / totals

    def estimates(self, logarithms: Vector) -> Vector:
        for constant, value in zip(self.constants.values(), np.exp(logarithms), strict=True):
            constant.value = value
        found = np.empty(len(self.times))
        self.library.estimate_timings(self.timings, len(found), ctypes.c_void_p(found.ctypes.data))
        return np.log(found)

    def residuals(self, logarithms: Vector, temperature: float, prior: Vector) -> Vector:
        estimates = self.estimates(logarithms)
        weights = self.shares(np.exp(-self.losses / 0.15))
        errors = estimates - self.times
        levels = np.add.reduceat(weights * errors, self.starts)
        chosen = self.shares(np.exp(-self.behind_choice(estimates) / temperature))
        regrets = np.add.reduceat(chosen * self.losses, self.starts)
        spread = np.sqrt(weights) * (errors - levels[self.problem_of])
        return np.concatenate(
            [
                spread,
                LEVEL_WEIGHT * levels,
                REGRET_WEIGHT * regrets,
                PRIOR_WEIGHT * (logarithms - prior),
            ]
        )

    def report(self, logarithms: Vector, worst: int = 0) -> None:
        estimates = self.estimates(logarithms)
        chosen = np.where(self.behind_choice(estimates) == 0, self.losses, 0)
        regrets = np.maximum.reduceat(chosen, self.starts)
        error = np.median(np.abs(estimates - self.times))
        print(f"median error {error:.1%}; the choice loses {np.expm1(regrets.mean()):.2%}")
        for problem in np.argsort(-regrets)[:worst]:
            print(f"  {np.expm1(regrets[problem]):.1%} on {self.problems[problem]}")


def with_constants(source: str, values: dict[tuple[str, str], float]) -> str:
    def table(match: re.Match[str]) -> str:
        return CONSTANT.sub(lambda each: f".{each[1]} = {values[match[2], each[1]]:.3g},", match[0])

    return TABLE.sub(table, source)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operation", choices=[each.stem for each in HERE.glob("*.csv")])
    parser.add_argument(
        "build", type=Path, help="a Meson build folder, with the target `fit` built"
    )
    parser.add_argument("--check", action="store_true", help="only say how good the constants are")
    arguments = parser.parse_args()
    path = HERE.parents[1] / "backends/cuda_hopper" / arguments.operation / "cost.c"
    source = path.read_text()
    library = arguments.build / f"tools/fit/{arguments.operation}.so"
    model = Model(library, source, HERE / f"{arguments.operation}.csv")

    fitted = prior = np.log([constant.value for constant in model.constants.values()])
    if not arguments.check:
        model.report(fitted)
        for temperature in TEMPERATURES:
            fitted = least_squares(
                model.residuals, fitted, args=(temperature, prior), max_nfev=25
            ).x
        path.write_text(
            with_constants(source, dict(zip(model.constants, np.exp(fitted), strict=True)))
        )
    model.report(fitted, worst=10)


if __name__ == "__main__":
    main()
