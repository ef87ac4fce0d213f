"""Settings as JSON, as a Python call and as a command, so that a run can be repeated."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, TypeVar, get_args

from napari_cn.core.windows import Window

S = TypeVar("S")

WINDOWS: dict[str, Any] = {kind.__name__.lower(): kind for kind in get_args(Window)}


def as_json(settings: Any) -> dict[str, Any]:
    """A settings value as plain JSON values."""
    plain = {}
    for name, value in _items(settings):
        if isinstance(value, Window):
            value = {"kind": value.kind, **asdict(value)}
        plain[name] = list(value) if isinstance(value, tuple) else value
    return plain


def from_json(kind: type[S], plain: Mapping[str, Any]) -> S:
    """The inverse of `as_json`."""
    values = {}
    for name, value in plain.items():
        if isinstance(value, Mapping) and value.get("kind") in WINDOWS:
            value = WINDOWS[value["kind"]](
                **{k: value[k] for k in value if k != "kind"}
            )
        values[name] = tuple(value) if isinstance(value, list) else value
    return kind(**values)


def flag(name: str) -> str:
    """
    >>> flag("n_cns")
    '--n-cns'
    """
    return "--" + name.replace("_", "-")


def python_call(function: str, source: str, settings: Any, **more: Any) -> str:
    """A script that calls `cn.<function>` on the expression `source`."""
    lines = ["import napari_cn as cn", "", f"result = cn.{function}(", f"    {source},"]
    for name, value in [*_items(settings), *more.items()]:
        if isinstance(value, Window):
            lines.append(f"    {name}=cn.{type(value).__name__}({value.size!r}),")
        elif value is not None:
            value = list(value) if isinstance(value, tuple) else value
            lines.append(f"    {name}={value!r},")
    return "\n".join([*lines, ")", ""])


def command_line(
    command: str, projects: Sequence[Path], settings: Any, **more: Any
) -> str:
    """The `napari-cn` command with these settings, quoted for this system's shell."""
    words = ["napari-cn", command, *map(str, projects)]
    for name, value in [*_items(settings), *more.items()]:
        if isinstance(value, Window):
            words += [flag(value.kind), str(value.size)]
        elif isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        elif value is not None:
            texts = [
                str(v) for v in (value if isinstance(value, tuple | list) else [value])
            ]
            if any(text.startswith("-") for text in texts):
                words += [f"{flag(name)}={text}" for text in texts]
            else:
                words += [flag(name), *texts]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _items(settings: Any) -> Iterator[tuple[str, Any]]:
    return ((field.name, getattr(settings, field.name)) for field in fields(settings))
