"""Seen against exact probabilities, as a small SVG: bars for the one, a line for the other."""

import math
from collections.abc import Callable
from html import escape
from itertools import groupby

from conformance.stats.plot import Plot

WIDTH, HEIGHT = 520, 210
LEFT, RIGHT, TOP, BOTTOM = 62, 506, 26, 172
SEEN, EXACT, FAINT = "#e8823a", "#2563c9", "#7b8494"


class Gallery:
    """The plots of one page. Many share their axes or their data, so each such layer is written once."""

    def __init__(self) -> None:
        self.layers: dict[str, int] = {}

    def show(self, plot: Plot) -> str:
        numbers = [self.layers.setdefault(layer, len(self.layers)) for layer in _layers(plot)]
        uses = "".join(f'<use href="#p{number}"/>' for number in numbers)
        label = escape(f"Seen and exact, by {plot.axis}")
        return f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{label}">{uses}</svg>'

    def definitions(self) -> str:
        """What the plots shown so far refer to."""
        groups = "".join(f'<g id="p{number}">{layer}</g>\n' for layer, number in self.layers.items())
        return f'<svg width="0" height="0" aria-hidden="true"><defs>\n{groups}</defs></svg>'


def figure(plot: Plot, title: str) -> str:
    """The plot as a file of its own, which reads on a light or a dark page."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 -26 {WIDTH} {HEIGHT + 26}" width="{WIDTH}" '
        f'role="img" aria-label="{escape(title)}" font-family="sans-serif" font-size="11" fill="{FAINT}">'
        f'<rect y="-26" width="{WIDTH}" height="{HEIGHT + 26}" rx="6" fill="#fff"/>'
        f'<text x="12" y="-5" font-size="13" font-weight="600" fill="#1c2230">{escape(title)}</text>'
        f"{''.join(_layers(plot))}</svg>\n"
    )


def _scale(plot: Plot) -> tuple[Callable[[float], int], list[float], str]:
    """Probability to height, the ticks, and the axis's name. A law that spans decades gets a log axis."""
    positive = [p for p in (*plot.seen, *plot.exact) if p > 1e-300] or [1.0]
    exact = [p for p in plot.exact if p > 0] or positive
    if max(exact) > 300 * min(exact):
        high = math.ceil(math.log10(max(positive)))
        low = max(math.floor(math.log10(min(positive)) - 0.3), high - 10)
        ticks = [10.0**power for power in range(high, low - 1, -math.ceil((high - low) / 4))]
        return (
            lambda p: _height((math.log10(p) - low) / (high - low) if p > 0 else 0),
            ticks,
            "probability (log)",
        )
    decade = 10.0 ** math.floor(math.log10(max(positive)))
    top = next(step * decade for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15) if step * decade >= max(positive))
    return lambda p: _height(p / top), [0, top / 2, top], "probability"


def _height(share: float) -> int:
    return round(BOTTOM - max(share, 0) * (BOTTOM - TOP))


def _layers(plot: Plot) -> list[str]:
    y, ticks, name = _scale(plot)
    count = len(plot.labels)
    edges = [round(LEFT + index * (RIGHT - LEFT) / count) for index in range(count + 1)]
    grid = "".join(f"M{LEFT} {y(tick)}H{RIGHT}" for tick in ticks)
    numbers = "".join(_text(LEFT - 6, y(tick) + 4, f"{tick:.3g}") for tick in ticks)
    legend = f'<tspan fill="{SEEN}">■ seen</tspan> <tspan fill="{EXACT}" dx="8">━ exact</tspan>'
    names = _text(LEFT, 14, name) + f'<text x="{RIGHT}" y="14" text-anchor="end">{legend}</text>'
    labels = "".join([*_labels(plot, edges), _text((LEFT + RIGHT) // 2, HEIGHT - 6, plot.axis)])
    return [
        f'<path d="{grid}" stroke="{FAINT}" opacity=".3"/><g text-anchor="end">{numbers}</g>{names}',
        _bars(plot, edges, y) + _line(plot, edges, y),
        f'<g text-anchor="middle">{labels}</g>',
    ]


def _bars(plot: Plot, edges: list[int], y: Callable[[float], int]) -> str:
    # A value that was seen at all stays visible, however rare.
    strokes = "".join(
        f"M{(a + b) // 2} {BOTTOM}V{min(y(p), BOTTOM - 2)}"
        for a, b, p in zip(edges, edges[1:], plot.seen, strict=False)
        if p > 0
    )
    width = math.ceil(0.8 * (RIGHT - LEFT) / len(plot.labels))
    return f'<path d="{strokes}" stroke="{SEEN}" stroke-width="{width}"/>'


def _line(plot: Plot, edges: list[int], y: Callable[[float], int]) -> str:
    levels = groupby(range(len(plot.exact)), lambda point: y(plot.exact[point]))
    steps = "".join(f"V{height}H{edges[max(points) + 1]}" for height, points in levels)
    return f'<path d="M{LEFT} {y(plot.exact[0])}{steps}" stroke="{EXACT}" stroke-width="2" fill="none"/>'


def _labels(plot: Plot, edges: list[int]) -> list[str]:
    """As many as fit: first the point that is most wrong, then the ends, then others in order."""
    points = range(len(plot.labels))
    worst = max(points, key=lambda point: abs(plot.seen[point] - plot.exact[point]))
    half = 4 * max(map(len, plot.labels)) + 2
    placed: dict[int, str] = {}
    for point in (worst, points[-1], *points):
        x = min((edges[point] + edges[point + 1]) // 2, WIDTH - 4 * len(plot.labels[point]))
        if all(abs(x - other) >= max(2 * half, 60 * (len(points) > 12)) for other in placed):
            placed[x] = plot.labels[point]
    return [_text(x, BOTTOM + 15, label) for x, label in placed.items()]


def _text(x: int, y: int, text: str) -> str:
    return f'<text x="{x}" y="{y}">{escape(text)}</text>'
