"""Recorded times: their CSV form, and the tables made from them."""

import csv
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from cases import Case, band_of

# Each contender's name in a CSV file, and its heading.
OURS = {
    "gemmrt": "gemmrt",
    "row_major_scales": "row-major scales",
    "constant_weights": "constant weights",
    "prefetch": "prefetch hint",
}
PEERS = {
    "cublaslt": "cuBLASLt",
    "cublas": "cuBLAS",
    "deepgemm": "DeepGEMM",
    "aiter": "AITER",
    "scaled_mm": "torch._scaled_mm",
    "vllm": "vLLM",
    "copy": "copy",
}
# torch.mm is recorded to show that the cublaslt plugin is a fair baseline.
CONTENDERS = {**OURS, **PEERS, "torch": "torch.mm", "floor": "floor"}
# A plain GEMM's times behind a foreign kernel have columns of their own.
FOREIGN = "foreign_"
FOREIGN_CONTENDERS = ("gemmrt", *PEERS)
_COLUMNS = [*CONTENDERS, *(FOREIGN + name for name in FOREIGN_CONTENDERS)]


class Result(NamedTuple):
    case: Case
    microseconds: dict[str, float]
    """Only of the contenders that ran and were right."""
    card: str
    versions: str

    def speed_up(self, contender: str = "gemmrt") -> float | None:
        """The fastest peer's time over the contender's."""
        peers = [time for name, time in self.microseconds.items() if name in PEERS]
        if not peers or contender not in self.microseconds:
            return None
        return min(peers) / self.microseconds[contender]

    def over_floor(self) -> float | None:
        times = self.microseconds
        return times["gemmrt"] / times["floor"] if {"gemmrt", "floor"} <= set(times) else None

    def behind_foreign(self) -> "Result":
        times = {
            name.removeprefix(FOREIGN): time
            for name, time in self.microseconds.items()
            if name.startswith(FOREIGN)
        }
        return self._replace(microseconds=times)


def write_csv(path: Path, results: Sequence[Result]) -> None:
    names = _contenders_in(results, _COLUMNS)
    partial = path.with_name(path.name + ".partial")
    with partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*Case._fields, *(f"{name}_us" for name in names), "card", "versions"])
        for result in results:
            times = (_format(result.microseconds.get(name), 3) for name in names)
            writer.writerow([*result.case, *times, result.card, result.versions])
    partial.replace(path)


def _parse_row(row: dict[str, str]) -> Result:
    extents = (int({"top_k": "0", **row}[name]) for name in Case._fields[3:])
    times = {name: float(row[f"{name}_us"]) for name in _COLUMNS if row.get(f"{name}_us")}
    if not all(0 < time < float("inf") for time in times.values()):
        raise ValueError("a time is not a positive number")
    case = Case(row["suite"], row["dtype"], row["layout"], *extents)
    return Result(case, times, row["card"], row["versions"])


def read_csv(path: Path) -> list[Result]:
    with path.open(newline="", encoding="utf-8") as file:
        reader = csv.DictReader(file, restval="")
        try:
            return [_parse_row(row) for row in reader]
        except KeyError as error:
            raise ValueError(f"{path}: there is no column {error}") from None
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{path}, line {reader.line_num}: {error}") from None


def by_band(results: Iterable[Result]) -> dict[str, list[Result]]:
    bands: dict[str, list[Result]] = {}
    for result in results:
        bands.setdefault(band_of(result.case), []).append(result)
    return bands


def speed_ups(results: Iterable[Result], contender: str = "gemmrt") -> list[tuple[float, Case]]:
    ratios = ((result.speed_up(contender), result.case) for result in results)
    return [(ratio, case) for ratio, case in ratios if ratio is not None]


def mean_speed_up(results: Iterable[Result], contender: str = "gemmrt") -> float | None:
    ratios = [ratio for ratio, _ in speed_ups(results, contender)]
    return statistics.geometric_mean(ratios) if ratios else None


def _contenders_in(results: Sequence[Result], names: Iterable[str]) -> list[str]:
    return [name for name in names if any(name in result.microseconds for result in results)]


def _format(value: float | None, digits: int = 2) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Markdown that is aligned, so that it also reads well on a terminal, without empty columns."""
    columns = [
        column for column in zip(headings, *rows, strict=True) if any(column[1:]) or not rows
    ]
    widths = [max(map(len, column)) for column in columns]
    titles, *filled = zip(*columns, strict=True)
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = []
    for first, *rest in (titles, rule, *filled):
        cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _summary_bands(results: Sequence[Result]) -> dict[str, list[Result]]:
    bands = by_band(results)
    for suite in dict.fromkeys(result.case.suite for result in results):
        members = [result for result in results if result.case.suite == suite]
        if suite == "dense" and len(by_band(members)) > 1:
            bands["dense, all"] = members
        if foreign := [each for each in map(Result.behind_foreign, members) if each.microseconds]:
            most = max(each.case.m for each in foreign)
            bands[f"{suite}, M ≤ {most}, behind a foreign kernel"] = foreign
    return bands


def summary_table(results: Sequence[Result]) -> str:
    """Geometric means of the speed-up over the fastest peer, and the worst shape, by band."""
    variants = [name for name in OURS if name != "gemmrt"]
    rows = []
    for band, members in _summary_bands(results).items():
        ratios = speed_ups(members)
        floors = [ratio for ratio in map(Result.over_floor, members) if ratio is not None]
        timed = len(ratios) or len(floors)
        count = str(timed) if timed == len(members) else f"{timed} of {len(members)}"
        worst = "{:.2f} at {}".format(*min(ratios)) if ratios else ""
        means = (_format(mean_speed_up(members, name)) for name in variants)
        floor = _format(statistics.geometric_mean(floors) if floors else None)
        rows.append([band, count, _format(mean_speed_up(members)), worst, *means, floor])
    headings = [f"With {OURS[name]}" for name in variants]
    return _table(["Shapes", "Count", "Speed-up", "Worst", *headings, "Time over floor"], rows)


def shape_table(results: Sequence[Result]) -> str:
    rows = [
        [
            str(result.case),
            *(_format(result.microseconds.get(name)) for name in CONTENDERS),
            _format(result.speed_up()),
            _format(result.behind_foreign().speed_up()),
            _format(result.over_floor()),
        ]
        for result in results
    ]
    times = [f"{heading} µs" for heading in CONTENDERS.values()]
    ratios = ["Speed-up", "Behind a foreign kernel", "Time over floor"]
    return _table(["Problem", *times, *ratios], rows)
