"""The HTML of a report. All text passes through `tag`, which escapes it."""

import html
from collections.abc import Iterable, Sequence
from datetime import datetime
from importlib import metadata, resources
from numbers import Real
from typing import Any

import pandas as pd

from napari_cn.analysis.groups.samples import patients
from napari_cn.core.statistics.corrections import ALPHA
from napari_cn.data.labels import number
from napari_cn.errors import counted
from napari_cn.report.figures import Drawn
from napari_cn.report.section import Section

_MOST_ROWS, _MOST_COLUMNS = 200, 40
_PIXELS_PER_INCH = 110
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Html(str):
    """Text that is markup already."""


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element. Children that are not `Html` are text, and empty ones are dropped.

    >>> tag("p", "<b>", tag("br"), class_="a&b")
    '<p class="a&amp;b">&lt;b&gt;<br></p>'
    """
    opening = name + "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    if name in ("br", "img", "meta"):
        return Html(f"<{opening}>")
    inner = (c if isinstance(c, Html) else html.escape(str(c)) for c in children if c)
    return Html(f"<{opening}>{''.join(inner)}</{name}>")


def page(
    name: str,
    images: pd.DataFrame,
    parts: Sequence[tuple[Section, Sequence[Drawn]]],
    left_out: Sequence[str],
    folder: str,
) -> str:
    """The whole document. `folder` is the name of the one with the figures' files."""
    sections = [section for section, _ in parts]
    titles = ["Summary", *(section.title for section in sections), "Methods"]
    bodies = [
        _summary(images, sections, left_out),
        *(_body(*part) for part in parts),
        _methods(sections),
    ]
    style = resources.files(__package__).joinpath("style.css").read_text("utf-8")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", name),
        tag("style", Html(style)),
    )
    about = (
        f"Written {datetime.now():%Y-%m-%d %H:%M} by {_software()}. The figures, as "
        f"editable SVG files, and their tables are in the folder {folder}."
    )
    main = tag(
        "main",
        tag("header", tag("h1", name), tag("p", about)),
        *(
            tag("section", tag("h2", title), *body, id=f"s{i}")
            for i, (title, body) in enumerate(zip(titles, bodies, strict=True))
        ),
    )
    links = (tag("a", title, href=f"#s{i}") for i, title in enumerate(titles))
    body = tag("body", tag("nav", *links), main)
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def _summary(
    images: pd.DataFrame, sections: Sequence[Section], left_out: Sequence[str]
) -> list[Html]:
    findings = [
        tag("li", tag("a", section.title, href=f"#s{i}"), ". ", section.finding)
        for i, section in enumerate(sections, 1)
        if section.finding
    ]
    missing = tag("div", tag("h3", "Left out"), *_notes(left_out))
    return [
        _table(_cohort(images)),
        tag("ul", *findings),
        *_notes(dict.fromkeys(note for s in sections for note in s.cautions)),
        *([missing] if left_out else []),
    ]


def _cohort(images: pd.DataFrame) -> pd.DataFrame:
    """The patients, images and cells of each group, and of all."""
    images = images.assign(person=patients(images))
    grouped = images.groupby("group", observed=True, dropna=False)
    parts = [("no group" if pd.isna(g) else g, part) for g, part in grouped]
    parts = [*(parts if len(parts) > 1 else []), ("all", images)]
    table = pd.DataFrame(
        [(g, p["person"].nunique(), len(p), p["cells"].sum()) for g, p in parts],
        columns=["group", "patients", "images", "cells"],
    )
    return table if images["patient"].notna().any() else table.drop(columns="patients")


def _body(section: Section, figures: Sequence[Drawn]) -> list[Html]:
    body = [tag("p", section.finding)] if section.finding else []
    body += [*_notes(section.notes), *map(_figure, figures)]
    if section.table is not None and len(section.table):
        n = len(section.table)
        heading = tag("summary", f"Table, {counted(n, 'row')}")
        shown = None if section.folded else ""
        body.append(
            tag(
                "details",
                heading,
                _table(section.table),
                tag("small", section.key),
                open=shown,
            )
        )
    return body


def _notes(notes: Iterable[str]) -> list[Html]:
    return [tag("p", note, class_="note") for note in notes]


def _figure(drawn: Drawn) -> Html:
    width = round(drawn.inches * _PIXELS_PER_INCH)
    caption = tag(
        "figcaption",
        tag("b", f"Figure {drawn.number}. "),
        drawn.title,
        tag("small", ", ".join(drawn.files)),
    )
    return tag(
        "figure", tag("img", src=drawn.uri, alt=drawn.title, width=width), caption
    )


def _table(table: pd.DataFrame) -> Html:
    cut = len(table) > _MOST_ROWS or table.shape[1] > _MOST_COLUMNS
    table = table.iloc[:_MOST_ROWS, :_MOST_COLUMNS]
    if any(table.index.names) or not pd.api.types.is_integer_dtype(table.index):
        names = [name or "" for name in table.index.names]
        table = table.reset_index(names=names, allow_duplicates=True)
    columns = [[_cell(str(name), v) for v in values] for name, values in table.items()]
    header = (
        tag("th", str(name), class_="number" if values.dtype.kind in "iuf" else None)
        for name, values in table.items()
    )
    rows = (tag("tr", *cells) for cells in zip(*columns, strict=True))
    return tag(
        "div",
        tag("table", tag("thead", tag("tr", *header)), tag("tbody", *rows)),
        cut
        and tag("small", "The table is cut short here. The CSV files have all of it."),
        class_="table",
    )


def _cell(column: str, value: Any) -> Html:
    if isinstance(value, bool) or not isinstance(value, Real):
        return tag("td", "" if pd.isna(value) is True else str(value))
    found = (column == "q" or column.startswith("q_")) and float(value) <= ALPHA
    return tag("td", number(value), class_="number found" if found else "number")


def _methods(sections: Sequence[Section]) -> list[Html]:
    texts = dict.fromkeys(section.methods for section in sections if section.methods)
    paragraphs = [t for t in texts if not any(t != u and t in u for u in texts)]
    citations = sorted({text for section in sections for text in section.citations})
    references = tag(
        "ul", *(tag("li", text) for text in citations), class_="references"
    )
    return [
        tag("p", f"The analyses were made with {_software()}."),
        *(tag("p", text) for text in paragraphs),
        *([tag("h3", "References"), references] if citations else []),
    ]


def _software() -> str:
    return f"napari-cn {metadata.version('napari-cn')}"
