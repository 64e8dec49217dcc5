"""An SVG chart of speed-up by shape: a bar for each shape, in a panel for each suite."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from results import PEERS, Result, by_band, mean_speed_up, speed_ups

WIDTH, PANEL_HEIGHT = 920, 230
LEFT, RIGHT, ABOVE, BELOW = 52, 16, 36, 46
BAND_GAP = 14
TICKS = (0.125, 0.25, 0.5, 0.67, 0.8, 1, 1.25, 1.5, 2, 3, 4, 6, 8)
STYLE = (
    "text{font:12px sans-serif;fill:#333}.title{font-size:14px;font-weight:bold}"
    ".faster{fill:#2166ac}.slower{fill:#d6604d}.grid{stroke:#ddd}.even{stroke:#333}"
)


def _text(x: float, y: float, words: str, anchor: str = "middle", kind: str = "label") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text class="{kind}" {place}>{escape(words)}</text>'


def _panel(suite: str, results: Sequence[Result], top: float) -> Iterator[str]:
    ratios = [ratio for ratio, _ in speed_ups(results)]
    low, high = math.log(min(0.8, *ratios)), math.log(max(1.25, *ratios))
    bottom = top + PANEL_HEIGHT - BELOW

    def height_of(ratio: float) -> float:
        """Logarithmic, so that twice as fast and twice as slow look alike."""
        return bottom - (math.log(ratio) - low) / (high - low) * (PANEL_HEIGHT - ABOVE - BELOW)

    peers = [PEERS[name] for name in PEERS if any(name in each.microseconds for each in results)]
    against = f"the faster of {' and '.join(peers)}" if len(peers) > 1 else peers[0]
    title = f"{suite}: speed-up over {against}, on {results[0].card}"
    yield _text(LEFT, top + 22, title, "start", "title")
    for tick in TICKS:
        if low <= math.log(tick) <= high:
            y, kind = height_of(tick), "even" if tick == 1 else "grid"
            yield f'<path class="{kind}" d="M{LEFT} {y:.1f}H{WIDTH - RIGHT}"/>'
            yield _text(LEFT - 6, y + 4, f"{tick:g}x", "end")

    bands = by_band(results)
    step = (WIDTH - LEFT - RIGHT - BAND_GAP * len(bands)) / len(ratios)
    x = LEFT + BAND_GAP / 2
    for band, members in bands.items():
        middle = x + step * len(members) / 2
        yield _text(middle, bottom + 18, band.removeprefix(f"{suite}, "))
        yield _text(middle, bottom + 34, f"geometric mean {mean_speed_up(members):.2f}x")
        for ratio, case in speed_ups(members):
            upper, lower = sorted((height_of(ratio), height_of(1)))
            yield (
                f'<rect class="{"faster" if ratio >= 1 else "slower"}" x="{x:.1f}" y="{upper:.1f}" '
                f'width="{step * 0.8:.1f}" height="{max(lower - upper, 1):.1f}">'
                f"<title>{escape(str(case))}: {ratio:.2f}x</title></rect>"
            )
            x += step
        x += BAND_GAP


def draw_chart(results: Sequence[Result]) -> str:
    """Quantisation is left out: a copy is its ceiling, not a rival."""
    suites: dict[str, list[Result]] = {}
    for result in results:
        if result.speed_up() is not None and result.case.suite != "quantize":
            suites.setdefault(result.case.suite, []).append(result)
    if not suites:
        raise ValueError("no product has a time for both gemmrt and a peer, so there is no chart")
    height = PANEL_HEIGHT * len(suites)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}">',
        f"<style>{STYLE}</style>",
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for index, (suite, members) in enumerate(suites.items()):
        lines += _panel(suite, members, index * PANEL_HEIGHT)
    return "\n".join([*lines, "</svg>\n"])
