import re
import subprocess
import sys
from itertools import combinations

import matplotlib
import numpy as np
from PIL import Image

from selfbound.rendering import plots
from selfbound.rendering.names import METHOD_NAMES
from selfbound.rendering.page import Figure, Markup, Notice, Section, render_page
from selfbound.rendering.tables import Table


def test_page_is_self_contained_and_only_markup_is_trusted(tmp_path):
    text = '"><script>{{ 7 * 7 }}'
    figure, _ = plots.new_figure(size=(1, 1))
    picture = Figure(plots.save(figure, tmp_path, "f"), text)
    blocks = [text, [text], Notice(text), Table(text, text, [text], [[text]]), picture]
    page = render_page(
        text,
        text,
        [Section(text, [*blocks, Markup("<hr>")])],
        settings={text: {"inner": [text]}},
        versions={"numpy": text},
        timings=Table("timings", text, [text], [[1.5]]),
    )
    assert "<script>" not in page
    assert page.count("&lt;script&gt;{{ 7 * 7 }}") == 19
    assert "<hr>" in page
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )


def test_page_needs_nothing_from_the_experiments_extra():
    code = (
        "import sys, selfbound.rendering.page, selfbound.rendering.names;"
        "sys.exit(bool({'matplotlib', 'hydra', 'omegaconf'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_figures_are_reproducible_and_users_text_is_no_formula(tmp_path):
    for name in "ab":
        figure, axes = plots.new_figure(size=(2, 1))
        axes[0, 0].set_title(plots.plain(r"$\frac{$ ${x}"))
        plots.save(figure, tmp_path, name)
    for suffix in "png", "pdf":
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()


def test_notes_stand_below_the_figure_and_within_the_picture(tmp_path):
    figure, _ = plots.new_figure(size=(2, 1))
    pixels = np.asarray(Image.open(plots.save(figure, tmp_path, "f", ["Wy " * 40])).convert("L"))
    assert pixels[200:].min() < 128
    assert pixels[-2:].min() == 255


def test_labels_of_crowded_points_do_not_overlap():
    figure, axes = plots.new_figure(size=(2.5, 2.5))
    axis = axes[0, 0]
    xs, ys = np.random.default_rng(0).uniform(0, 0.08, (2, 16))
    axis.set(xlim=(0, 1), ylim=(0, 1))
    plots.label_points(axis, xs, ys, map(str, range(1, 17)))
    figure.draw_without_rendering()
    boxes = [label.get_window_extent().padded(-0.5) for label in axis.texts]
    assert len(boxes) == 16
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_colours_do_not_depend_on_what_was_drawn_before():
    with matplotlib.rc_context({"axes.prop_cycle": "cycler(color=['r'])"}):
        assert tuple(plots.style(series)["color"] for series in range(7)) == plots.COLOURS


def test_every_method_has_its_own_style():
    assert len({tuple(plots.style(name).values()) for name in METHOD_NAMES}) == len(METHOD_NAMES)
