"""The kinds of chart. Each is one layered view, so that it can take the width of a phone or a page.

Users' text goes in only as data or as a quoted string, and never as the name of a field.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from textwrap import wrap
from typing import Any, NamedTuple

import altair as alt

from simkit.excerpt import printable
from simkit.files.plan import Label
from simkit.show import numbers
from simkit.show.pivots import evenly
from simkit.study.cases import label_text
from simkit.study.estimates import Estimate

# Okabe and Ito's colours. A series has a shape and a dash as well.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#888888")
SHAPES = (
    "circle",
    "square",
    "triangle-up",
    "diamond",
    "cross",
    "triangle-down",
    "triangle-right",
    "triangle-left",
)
DASHES = ([1, 0], [7, 3], [2, 2], [9, 3, 2, 3], [12, 4], [4, 4], [1, 3], [6, 2, 1, 2, 1, 2])
PARTY, EVEN, MONSTERS = "#0072b2", "#d5d8dc", "#e69f00"
INK, FAINT, RULE = "#1f2933", "#5f6b76", "#e4e7eb"
FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
ROW = 42  # pixels for a name and the bar beneath it
CELL = 30
PLOT = 230
MOST_MARKERS = 18

Datum = dict[str, Any]
Chart = Any  # Altair's layered chart, whose own types cannot follow a chain of calls


class Mark(NamedTuple):
    """One figure to draw."""

    name: str  # of its row or series
    about: str  # the top of its tooltip
    estimate: Estimate
    is_chance: bool
    is_change: bool = False

    def datum(self, **more: Any) -> Datum:
        found, scale = self.estimate, 100 if self.is_chance else 1
        value = None if found.value is None else scale * found.value
        ends = (value, value)
        if not found.is_solved and found.low is not None and found.high is not None:
            ends = (scale * found.low, scale * found.high)
        text = numbers.best(found, self.is_chance, self.is_change)
        full = (
            text + " points" * self.is_chance
            if self.is_change
            else numbers.with_fraction(found, self.is_chance)
        )
        if value is None:
            text, full = "never comes up", "No encounter met its condition"
        tip = "\n".join(map(printable, [*filter(None, self.about.split("\n")), full]))
        return {"name": printable(self.name), "value": value, "low": ends[0], "high": ends[1]} | {
            "text": text,
            "tip": tip,
            **more,
        }

    def axis(self, **more: Any) -> alt.Axis:
        if self.is_change:
            return alt.Axis(title="change" + ", in percentage points" * self.is_chance, tickCount=5, **more)
        unit = "datum.label + '%'" if self.is_chance else "datum.label"
        return alt.Axis(title=None if self.is_chance else "mean", labelExpr=unit, tickCount=5, **more)


def source(data: Iterable[Datum]) -> Chart:
    return alt.Chart({"values": list(data)})


def pixels(field: str = "y") -> alt.Y:
    return alt.Y(f"{field}:Q", scale=None)


def with_tips(chart: Chart) -> Chart:
    return chart.encode(tooltip="tip:N", description="tip:N")


def layered(layers: Iterable[Chart], height: int) -> Chart:
    return alt.layer(*layers, height=height, width="container").configure(
        font=FONT,
        background="white",
        view={"stroke": None},
        text={"fontSize": 12, "color": INK, "aria": False},
        rule={"aria": False},
        title={"anchor": "start", "fontSize": 15, "color": INK, "subtitleColor": FAINT, "offset": 14},
        axis={"labelColor": FAINT, "titleColor": FAINT, "titleFontWeight": "normal", "labelFontSize": 11}
        | {"titleFontSize": 12, "gridColor": RULE, "domainColor": "#b8c0c8", "tickColor": "#b8c0c8"}
        | {"titleLimit": 300},
        legend={"orient": "top", "labelFontSize": 12, "labelColor": INK, "labelLimit": 280, "offset": 10},
    )


def by_number(labels: Iterable[str], width: int | None = None) -> str:
    """A Vega expression that gives the label of each number, on up to three lines."""
    texts = [printable(each) for each in labels]
    lines = [wrap(each, width, max_lines=3, placeholder="…") or [""] for each in texts] if width else texts
    return f"{json.dumps(lines)}[datum.value]"


def key(names: Sequence[str]) -> alt.Legend:
    fits = sum(len(name) + 5 for name in names) <= 52
    columns = len(names) if fits else 2 if max(map(len, names)) <= 20 else 1
    return alt.Legend(title=None, labelExpr=by_number(names), columns=columns, symbolOpacity=1)


def row_names(names: Iterable[str], step: int = ROW, down: int = 9) -> Chart:
    """Above each row and not beside it, so that a long name takes no room from the bars."""
    data = (
        {"name": printable(name), "tip": printable(name), "y": at * step + down}
        for at, name in enumerate(names)
    )
    text = source(data).mark_text(align="left", x=0, limit=alt.ExprRef("width"), fontSize=12.5)
    return text.encode(y=pixels(), text="name:N", tooltip="tip:N")


def bars(marks: Sequence[Mark]) -> Chart:
    data = [
        each.datum(y=at * ROW + 18, y2=at * ROW + 36, middle=at * ROW + 27) for at, each in enumerate(marks)
    ]
    for each in data:
        each["end"] = max(each["high"] or 0, 0)
    base, axis = source(data), marks[0].axis(grid=False)
    scale = alt.Scale(domain=[0, 1]) if not any(each["value"] for each in data) else alt.Scale(zero=True)
    bar = base.mark_rect(color=PARTY).encode(
        alt.X("value:Q", axis=axis, scale=scale), alt.X2(datum=0), pixels(), alt.Y2("y2:Q")
    )
    whisker = base.mark_rule(color=INK, strokeWidth=1.5)
    figure = base.mark_text(align="left", dx=5, fontWeight="bold")
    layers = [
        with_tips(bar),
        whisker.encode(x="low:Q", x2="high:Q", y=pixels("middle")),
        figure.encode(x="end:Q", y=pixels("middle"), text="text:N"),
        row_names(each.name for each in marks),
    ]
    return layered(layers, ROW * len(marks))


def diverging(cases: Mapping[str, Sequence[Mark]]) -> Chart:
    """Each case's three marks are party first, even and monsters first. The even share is centred."""
    data = []
    for at, marks in enumerate(cases.values()):
        party, even, monsters = (100 * (each.estimate.value or 0) for each in marks)
        edges = (-even / 2 - party, -even / 2, even / 2, even / 2 + monsters)
        place = {"y": at * ROW + 18, "y2": at * ROW + 38, "middle": at * ROW + 28.5}
        for part, mark in enumerate(marks):
            short = numbers.brief(mark.estimate, True)
            ends = {"left": edges[part], "right": edges[part + 1], "at": (edges[0], 0, edges[3])[part]}
            data.append(mark.datum(part=part, short=short, **ends, **place))
    base = source(data)
    scale = alt.Scale(
        domain=[min(each["left"] for each in data), max(each["right"] for each in data)],
        padding=36,
        nice=False,
    )
    legend = key(["← party first", "even", "monsters first →"])
    bar = base.mark_rect(stroke="white", strokeWidth=1).encode(
        alt.X("left:Q", axis=None, scale=scale),
        alt.X2("right:Q"),
        pixels(),
        alt.Y2("y2:Q"),
        alt.Color("part:N", scale=alt.Scale(domain=[0, 1, 2], range=[PARTY, EVEN, MONSTERS]), legend=legend),
    )
    figures = [
        base.transform_filter(test).mark_text(**style).encode(x="at:Q", y=pixels("middle"), text="short:N")
        for test, style in (
            ("datum.part == 0", {"align": "right", "dx": -4, "fontWeight": "bold"}),
            ("datum.part == 1 && datum.value >= 12", {"align": "center"}),
            ("datum.part == 2", {"align": "left", "dx": 4, "fontWeight": "bold"}),
        )
    ]
    return layered([with_tips(bar), *figures, row_names(cases)], ROW * len(cases))


def dots(marks: Sequence[Mark], lines: Mapping[str, float], hollow: Sequence[bool]) -> Chart:
    """Each figure with its interval, against labelled lines such as a goal."""
    data = [
        each.datum(y=at * ROW + 27, top=at * ROW + 9, fill="white" if is_hollow else PARTY)
        for at, (each, is_hollow) in enumerate(zip(marks, hollow, strict=True))
    ]
    base = source(data)
    x = alt.X("value:Q", axis=marks[0].axis(grid=False), scale=alt.Scale(zero=False, padding=14, nice=False))
    goals = source({"value": value, "name": printable(name)} for name, value in lines.items())
    ticks = source(
        {"value": value, "y": at * ROW + 17, "y2": at * ROW + 37}
        for value in lines.values()
        for at in range(len(data))
    )
    room = alt.ExprRef("width - 12 - 6.8 * length(datum.text)")
    layers = [
        base.mark_rule(color=RULE).encode(y=pixels()),
        ticks.mark_rule(color=INK, strokeWidth=1.5).encode(x="value:Q", y=pixels(), y2="y2:Q"),
        goals.mark_text(y=-8, fontWeight="bold").encode(x="value:Q", text="name:N"),
        base.mark_rule(color=PARTY, strokeWidth=2.5).encode(x="low:Q", x2="high:Q", y=pixels()),
        with_tips(
            base.mark_point(size=80, stroke=PARTY, opacity=1).encode(
                x, pixels(), alt.Fill("fill:N", scale=None)
            )
        ),
        base.mark_text(align="left", x=0, limit=room, fontSize=12.5).encode(
            y=pixels("top"), text="name:N", tooltip="tip:N"
        ),
        base.mark_text(align="right", x="width", fontWeight="bold").encode(y=pixels("top"), text="text:N"),
    ]
    return layered(layers, ROW * len(marks))


def is_numeric(labels: Iterable[Label]) -> bool:
    return not any(isinstance(each, bool | str) for each in labels)


def label_axis(title: str, labels: Sequence[Label], **more: Any) -> alt.Axis:
    """For labels that stand at 0, 1, 2 and so on."""
    texts = [label_text(each) for each in labels]
    room = max(50 // len(texts), 4)
    is_upright = is_numeric(labels) or all(len(word) <= room for text in texts for word in text.split())
    return alt.Axis(
        title=printable(title),
        labelExpr=by_number(texts, max(room, 8) if is_upright and not is_numeric(labels) else None),
        labelAngle=0 if is_upright else -40,
        labelOverlap="parity",
        labelSeparation=4,
        labelLimit=110,
        grid=False,
        **more,
    )


def number_axis(title: str, values: Iterable[float]) -> alt.Axis:
    whole = all(value == int(value) for value in values)
    return alt.Axis(
        title=printable(title),
        grid=False,
        tickCount=8,
        tickMinStep=1 if whole else 0,
        labelSeparation=4,
        format=",~f",
    )


def curves(
    title: str,
    series: Mapping[int, Sequence[tuple[Label, Mark]]],
    names: Sequence[str],
    lines: Mapping[str, float] | None = None,
    steps: bool = False,
) -> Chart:
    """A series' number fixes its colour and shape, and picks its name. `title` is that of the axis across."""
    labels = list(dict.fromkeys(label for points in series.values() for label, _ in points))
    places = {label: label if is_numeric([label]) else at for at, label in enumerate(labels)}
    data = []
    for number, points in series.items():
        marked = set(evenly(range(len(points)), MOST_MARKERS if len(points) <= MOST_MARKERS else 7))
        data += [
            mark.datum(x=places[label], series=number, shown=int(at in marked))
            for at, (label, mark) in enumerate(points)
        ]
    if is_numeric(labels):
        axis = number_axis(title, map(float, labels))
        x = alt.X("x:Q", axis=axis, scale=alt.Scale(zero=False, nice=False, padding=10))
    else:
        x = alt.X("x:O", axis=label_axis(title, labels), scale=alt.Scale(padding=0.3))
    first = next(iter(series.values()))[0][1]
    legend = key(names) if len(names) > 1 else None

    def styled(looks: Sequence[Any]) -> alt.Scale:
        return alt.Scale(domain=list(series), range=[looks[number] for number in series])

    base = source(data).encode(x, alt.Color("series:N", scale=styled(COLOURS), legend=legend))
    y = alt.Y("value:Q", axis=first.axis(domain=False, ticks=False, labelPadding=6))
    dashes = alt.ExprRef(f"{json.dumps(DASHES)}[datum.series]")
    line = base.mark_line(
        strokeWidth=2, strokeDash=dashes, interpolate="step-before" if steps else "linear", aria=False
    )
    point = base.mark_point(filled=True, size=60).encode(
        y, alt.Shape("series:N", scale=styled(SHAPES), legend=legend), alt.Opacity("shown:Q", scale=None)
    )
    layers = [line.encode(y), with_tips(point)]
    if len(labels) > 1 and not steps and any(each["low"] != each["high"] for each in data):
        band = base.mark_area(opacity=0.15, aria=False)
        layers.insert(0, band.encode(alt.Y("low:Q"), alt.Y2("high:Q")))
    if lines:
        goals = source({"value": value, "name": printable(name)} for name, value in lines.items()).encode(
            y="value:Q"
        )
        layers += [
            goals.mark_rule(color=INK, strokeWidth=1.2),
            goals.mark_text(align="left", x=4, dy=-9, fontWeight="bold").encode(text="name:N"),
        ]
    return layered(layers, PLOT)


class Side(NamedTuple):
    """Of a heat map."""

    title: str
    labels: Sequence[Label]


def heat(
    down: Side, across: Side, marks: Mapping[tuple[int, int], Mark], reach: tuple[float, float]
) -> Chart:
    """`reach` is the least and the most value, in the units drawn. A cell shows its figure if it fits."""
    least, most = reach
    data = [
        mark.datum(y=row, x=column, short=numbers.brief(mark.estimate, mark.is_chance))
        for (row, column), mark in marks.items()
        if mark.estimate.value is not None
    ]
    names = [label_text(each) for each in down.labels]
    lines = max(len(wrap(name, 16, max_lines=3)) for name in names)
    cell = max(CELL, 13 * lines + 4) if len(names) <= 20 else max(400 // len(names), 7)
    middle = alt.ExprRef(f"-6.5 * (length({by_number(names, 16)}) - 1)")
    axis = alt.Axis(
        title=printable(down.title) or None,
        labelExpr=by_number(names, 16),
        labelOverlap="parity",
        labelOffset=middle,
        domain=False,
        ticks=False,
        labelPadding=6,
    )
    base = source(data).encode(
        alt.X(
            "x:O",
            axis=label_axis(across.title, across.labels, domain=False, ticks=False),
            scale=alt.Scale(domain=list(range(len(across.labels)))),
        ),
        alt.Y("y:O", axis=axis, scale=alt.Scale(domain=list(range(len(names))))),
    )
    is_chance = next(iter(marks.values())).is_chance
    legend = alt.Legend(
        title=None,
        labelExpr="datum.label" + " + '%'" * is_chance,
        gradientLength=180,
        gradientThickness=8,
        labelFontSize=11,
    )
    shade = alt.Scale(
        domain=[least, most if most > least else least + 1],
        range=["#eef5fb", "#8fc1e3", "#0a4f85"],
        interpolate="rgb",
    )
    squares = base.mark_rect(stroke="white", strokeWidth=1 if cell >= CELL else 0)
    layers = [with_tips(squares.encode(alt.Color("value:Q", scale=shade, legend=legend)))]
    if cell >= CELL:
        longest = max((len(each["short"]) for each in data), default=0)
        ink = alt.ExprRef(f"datum.value > {least + 0.7 * ((most - least) or 1)} ? 'white' : '{INK}'")
        fits = alt.ExprRef(f"width / {len(across.labels)} > {7 * longest} ? 1 : 0")
        layers.append(
            base.mark_text(fontSize=11, fill=ink, opacity=fits).encode(text="short:N", tooltip="tip:N")
        )
    return layered(layers, cell * len(names))


def strips(
    title: str, cases: Mapping[str, Sequence[tuple[float, Mark]]], width: float, shared: bool
) -> Chart:
    """A distribution for each case, one beneath another. Bars are `width` apart, in the outcome's units."""
    step = PLOT if len(cases) == 1 else max(PLOT // len(cases), 70)
    peaks = [max(mark.estimate.value or 0 for _, mark in points) for points in cases.values()]
    places = sorted({place for points in cases.values() for place, _ in points})
    has_room = places[-1] - places[0] <= 10 * width
    data = []
    for at, (points, peak) in enumerate(zip(cases.values(), peaks, strict=True)):
        floor, tallest = (at + 1) * step, step - (38 if len(cases) > 1 else 16)
        labelled = next(place for place, mark in points if mark.estimate.value == peak)
        for place, mark in points:
            height = tallest * (mark.estimate.value or 0) / (max(peaks) if shared else peak)
            short = numbers.brief(mark.estimate, True) if has_room or place == labelled else ""
            sides = {"x": place, "left": place - 0.44 * width, "right": place + 0.44 * width}
            data.append(mark.datum(**sides, y=floor - max(height, 1), y2=floor, short=short))
    base, axis = source(data), number_axis(title, [])
    if has_room and all(place == int(place) for place in places):
        axis["values"] = places
    axis["tickMinStep"] = 1
    x = alt.X("left:Q", axis=axis, scale=alt.Scale(zero=False, nice=False, padding=6))
    layers = [
        source({"y": (at + 1) * step} for at in range(len(cases))).mark_rule(color=RULE).encode(y=pixels()),
        with_tips(base.mark_rect(color=PARTY).encode(x, alt.X2("right:Q"), pixels(), alt.Y2("y2:Q"))),
        base.mark_text(dy=-7, fontSize=10.5).encode(x="x:Q", y=pixels(), text="short:N"),
        *([row_names(cases, step, 14)] if len(cases) > 1 else []),
    ]
    return layered(layers, step * len(cases))
