import re
from xml.etree import ElementTree

from conformance.report import plot
from conformance.stats.plot import Plot


def test_a_plot_draws_heights_in_proportion():
    drawing = ElementTree.fromstring(
        plot.figure(Plot(["a", "<b>", "c"], [0.2, 0, 0.8], [0.4, 0.4, 0.2]), "<&>")
    )
    paths = {path.get("stroke"): path.get("d") for path in drawing.iterfind("{*}path")}
    span = plot.BOTTOM - plot.TOP

    def heights(path):
        return [round(0.8 * (plot.BOTTOM - int(y)) / span, 1) for y in re.findall(r"V(\d+)", path)]

    assert heights(paths[plot.SEEN]) == [0.2, 0.8]
    assert heights(paths[plot.EXACT]) == [0.4, 0.2]
    assert re.findall(r"H(\d+)", paths[plot.EXACT]) == ["358", str(plot.RIGHT)]
    assert {"<b>", "<&>"} <= set(drawing.itertext())


def test_plots_share_only_the_layers_that_are_alike():
    gallery = plot.Gallery()
    first, again, other = (
        re.findall(r"#(p\d+)", gallery.show(Plot(["a", "b"], seen, [0.5, 0.5])))
        for seen in ([0.8, 0.2], [0.8, 0.2], [0.8, 0.3])
    )
    assert first == again
    assert [a == b for a, b in zip(first, other, strict=True)] == [True, False, True]
    assert sorted(re.findall(r'id="(p\d+)"', gallery.definitions())) == sorted({*first, *other})
