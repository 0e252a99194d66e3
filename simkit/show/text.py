"""Puts text and tables on the terminal or into Markdown. A user's text is never taken for markup."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from io import StringIO

from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from simkit.excerpt import printable

WIDTH = 80
GAP = 2
_ASCII = str.maketrans(
    {
        "±": "+/-",
        "…": "...",
        "█": "#",
        "▌": "",
        "−": "-",
        "–": "-",
        "×": "x",
        "’": "'",
        "‘": "'",
        "\ufffd": "?",
    }
)


@dataclass(frozen=True, slots=True)
class Words:
    """A paragraph, or a cell with a style."""

    text: str
    style: str = ""  # one of rich's
    indent: int = 0


Cell = str | Words


@dataclass(frozen=True, slots=True)
class Sheet:
    """A table. Its first `labels` columns are text, which may wrap; the rest are figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    labels: int = 1
    bars: bool = False  # the last column is drawn from the left
    shaded: bool = False  # its figures are the squares of a grid


Block = Words | Sheet
BLANK = Words("")


def plain(cell: Cell) -> str:
    return printable(cell if isinstance(cell, str) else cell.text)


def widest(cells: Iterable[Cell]) -> int:
    return max((cell_len(plain(cell)) for cell in cells), default=0)


def to_terminal(blocks: Iterable[Block], console: Console | None = None) -> None:
    console = console or Console(highlight=False)
    table = _ASCII if console.options.ascii_only else {}

    def text(cell: Cell) -> Text:
        # What the console cannot show is spelt out before it is measured, so that columns still line up.
        shown = plain(cell).translate(table).encode(console.encoding, "backslashreplace")
        style = "" if isinstance(cell, str) else cell.style
        return Text(shown.decode(console.encoding), style, overflow="fold")

    lines = []
    for block in blocks:
        drawn = (
            Padding.indent(text(block), block.indent)
            if isinstance(block, Words)
            else _table(block, text, console.width)
        )
        with console.capture() as captured:
            console.print(drawn)
        lines += [line.rstrip() for line in captured.get().split("\n")[:-1]] or [""]
    console.file.write("".join(f"{line}\n" for line in lines))
    console.file.flush()


def _table(sheet: Sheet, text: Callable[[Cell], Text], width: int) -> Table:
    table = Table(
        box=None, padding=(0, GAP, 0, 0), pad_edge=False, show_header=any(sheet.header), header_style="bold"
    )
    figures = [
        max((text(row[at]).cell_len for row in sheet.rows), default=0)
        for at in range(sheet.labels, len(sheet.header))
    ]
    fits = sum(figures) + GAP * len(figures) + 8 * sheet.labels <= width
    for at, heading in enumerate(sheet.header):
        is_figure = at >= sheet.labels
        is_bar = sheet.bars and at == len(sheet.header) - 1
        least = figures[at - sheet.labels] if is_figure and fits else None
        table.add_column(
            text(heading),
            justify="right" if is_figure and not is_bar else "left",
            overflow="fold",
            min_width=least,
        )
    for row in sheet.rows:
        table.add_row(
            *(
                Padding.indent(text(cell), cell.indent)
                if isinstance(cell, Words) and cell.indent
                else text(cell)
                for cell in row
            )
        )
    return table


def to_text(blocks: Iterable[Block]) -> str:
    written = StringIO()
    to_terminal(blocks, Console(file=written, width=WIDTH, color_system=None, force_jupyter=False))
    return written.getvalue().rstrip("\n")


def escaped(cell: Cell) -> str:
    """For Markdown. An underscore inside a word is left alone, as it starts no emphasis."""
    text = re.sub(r"[\\`*\[\]<>|&~#$!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", plain(cell).strip())
    return f"**{text}**" if text and isinstance(cell, Words) and "bold" in cell.style else text


def to_markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Words):
            parts.append(re.sub(r"^(\d*)([-+=.)])(?=\s|$|[-=])", r"\1\\\2", escaped(block)))
        else:
            rule = [":--" if at < block.labels else "--:" for at in range(len(block.header))]
            rows = [map(escaped, block.header), rule, *(map(escaped, row) for row in block.rows)]
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return "\n\n".join(filter(None, parts)) + "\n"
