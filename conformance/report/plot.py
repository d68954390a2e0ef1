"""Seen against exact probabilities, as a small SVG: bars for the one, a line for the other."""

import math
from collections.abc import Callable
from html import escape

from conformance.check import Plot

WIDTH, HEIGHT = 520, 210
LEFT, RIGHT, TOP, BOTTOM = 62, 506, 26, 172
SEEN, EXACT, FAINT = "#e8823a", "#2563c9", "#7b8494"


def svg(plot: Plot) -> str:
    return _document(_drawing(plot), 0, f"Seen against exact probability, by {plot.axis}")


def figure(plot: Plot, title: str) -> str:
    """The plot as a file of its own, which reads on a light or a dark page."""
    ground = f'<rect y="-26" width="{WIDTH}" height="{HEIGHT + 26}" rx="6" fill="#fff"/>'
    heading = f'<text x="12" y="-5" font-size="13" font-weight="600" fill="#1c2230">{escape(title)}</text>'
    return _document(ground + heading + _drawing(plot), 26, title) + "\n"


def _document(content: str, headroom: int, label: str) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 {-headroom} {WIDTH} {HEIGHT + headroom}" '
        f'width="{WIDTH}" role="img" aria-label="{escape(label)}" font-family="sans-serif" font-size="11" '
        f'fill="{FAINT}">{content}</svg>'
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


def _drawing(plot: Plot) -> str:
    y, ticks, name = _scale(plot)
    count = len(plot.labels)
    edges = [round(LEFT + index * (RIGHT - LEFT) / count) for index in range(count + 1)]
    gap = (RIGHT - LEFT) // count // 10
    spans = list(zip(edges, edges[1:], plot.seen, plot.exact, strict=False))
    # A value that was seen at all stays visible, however rare.
    bars = "".join(
        f"M{a + gap} {BOTTOM}V{min(y(p), BOTTOM - 2)}H{b - gap}V{BOTTOM}" for a, b, p, _ in spans if p > 0
    )
    steps = "".join(f"V{y(p)}H{b}" for _, b, _, p in spans)
    grid = "".join(f"M{LEFT} {y(tick)}H{RIGHT}" for tick in ticks)
    return "".join(
        [
            f'<path d="{grid}" stroke="{FAINT}" opacity=".3"/><path d="{bars}" fill="{SEEN}"/>',
            f'<path d="M{LEFT} {y(plot.exact[0])}{steps}" stroke="{EXACT}" stroke-width="2" fill="none"/>',
            _text(LEFT, 14, name),
            f'<g text-anchor="end"><text x="{RIGHT}" y="14"><tspan fill="{SEEN}">■ seen</tspan>',
            f' <tspan fill="{EXACT}" dx="8">━ exact</tspan></text>',
            *(_text(LEFT - 6, y(tick) + 4, f"{tick:.3g}") for tick in ticks),
            '</g><g text-anchor="middle">',
            *_labels(plot, edges),
            _text((LEFT + RIGHT) // 2, HEIGHT - 6, plot.axis),
            "</g>",
        ]
    )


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
