#!/usr/bin/env python3
"""Makes Markdown tables and an SVG chart from the CSV files that compare.py records.

The tables are "summary", and one for each suite under its name. With --page, each replaces what
lies between the lines <!-- table: NAME --> and <!-- end table -->. Otherwise all are printed.
"""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from chart import draw_chart
from results import Result, read_csv, shape_table, summary_table

MARKED_TABLE = re.compile(r"^(<!-- table: (\S+) -->\n).*?^(<!-- end table -->)", re.M | re.S)


def make_tables(results: Sequence[Result]) -> dict[str, str]:
    # Forms of quantisation have nothing in common to average.
    tables = {"summary": summary_table([each for each in results if each.case.suite != "quantize"])}
    for suite in dict.fromkeys(result.case.suite for result in results):
        members = [result for result in results if result.case.suite == suite]
        sources = dict.fromkeys(
            f"Measured on {each.card} with {each.versions}." for each in members
        )
        tables[suite] = "\n\n".join([shape_table(members), *sources])
    return tables


def fill_page(path: Path, tables: dict[str, str]) -> str:
    def fill(match: re.Match[str]) -> str:
        opening, name, closing = match.groups()
        if name not in tables:
            raise ValueError(f"{path} wants the table {name}; there are {', '.join(tables)}")
        return f"{opening}\n{tables[name]}\n\n{closing}"

    text, count = MARKED_TABLE.subn(fill, path.read_text(encoding="utf-8"))
    if count == 0:
        raise ValueError(f"{path} has no <!-- table: NAME --> and <!-- end table --> lines")
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, metavar="FILE.csv")
    parser.add_argument("--page", action="append", default=[], type=Path, metavar="FILE.md")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    arguments = parser.parse_args()
    try:
        for output in filter(None, [*arguments.page, arguments.chart]):
            if output.exists() and any(map(output.samefile, arguments.results)):
                raise ValueError(f"{output} is an input, and would be lost")
        results = [result for path in arguments.results for result in read_csv(path)]
        tables = make_tables(results)
        # Everything is made before anything is written.
        files = {page: fill_page(page, tables) for page in arguments.page}
        if arguments.chart:
            files[arguments.chart] = draw_chart(results)
        for path, text in files.items():
            path.write_text(text, encoding="utf-8")
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    if not arguments.page:
        print("\n\n".join(tables.values()))


if __name__ == "__main__":
    main()
