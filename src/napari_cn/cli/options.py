"""Command-line options, made from settings."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Collection
from dataclasses import fields
from functools import partial
from typing import Any

from napari_cn.analysis.recipe import WINDOWS, flag
from napari_cn.core.windows import Window
from napari_cn.settings import About, about, value_type

SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


def add_settings(
    parser: ArgumentParser, settings: type, skip: Collection[str] = ()
) -> None:
    """An option for each field of a settings class."""
    group = parser.add_argument_group("settings")
    for field in fields(settings):
        if field.name in skip:
            continue
        kind, many = value_type(settings, field.name)
        info, default = about(settings)[field.name], field.default
        options: dict[str, Any] = {"help": _help(info, default)}
        if kind == Window:
            _add_windows(group, field.name, default)
        elif kind is bool:
            options |= {"action": BooleanOptionalAction, "default": default}
            group.add_argument(flag(field.name), **options)
        else:
            options |= (
                {"nargs": "+", "action": "extend"} if many else {"default": default}
            )
            options |= {
                "type": partial(_parse, kind, info),
                "metavar": _metavar(kind, info),
            }
            group.add_argument(flag(field.name), **options)


def settings_from(args: Namespace, settings: type) -> dict[str, Any]:
    """The keywords that the options of `add_settings` were given."""
    values = {field.name: getattr(args, field.name, None) for field in fields(settings)}
    return {name: value for name, value in values.items() if value is not None}


def _add_windows(group: Any, name: str, default: Any) -> None:
    """`--nearest`, `--radius` and `--delaunay`, of which one may be given."""
    modes = group.add_mutually_exclusive_group()
    for mode, window in WINDOWS.items():
        ((field, info),) = about(window).items()
        kind, _ = value_type(window, field)
        size = default.size if isinstance(default, window) else None
        modes.add_argument(
            flag(mode),
            dest=name,
            default=default,
            type=lambda text, w=window, k=kind, i=info: w(_parse(k, i, text)),
            metavar=_metavar(kind, info),
            help=f"{mode.title()} window. {_help(info, size)}",
        )


def _parse(kind: type, info: About, text: str) -> Any:
    if text.lower() in info.choices:
        return text.lower()
    if kind is str and not info.choices:
        return text
    low, high = info.limits or (-float("inf"), float("inf"))
    try:
        if kind is not str and low <= kind(text) <= high:
            return kind(text)
    except ValueError:
        pass
    number = "a whole number" if kind is int else "a number"
    allowed = [*([] if kind is str else [number + _range(info)]), *info.choices]
    raise ArgumentTypeError(f"{text!r} is not {' or '.join(allowed)}")


def _range(info: About) -> str:
    return " from {:,} to {:,}".format(*info.limits) if info.limits else ""


def _metavar(kind: type, info: About) -> str:
    placeholder = {int: "N", float: "X"}.get(kind, "" if info.choices else "NAME")
    return "|".join(filter(None, (placeholder, *info.choices)))


def _help(info: About, default: Any) -> str:
    if isinstance(default, bool):
        default = "on" if default else "off"
    elif isinstance(default, tuple):
        default = " ".join(map(str, default)) or None
    notes = [_range(info).strip(), "" if default is None else f"default: {default}"]
    note = "; ".join(filter(None, notes))
    return (f"{info.help} ({note})" if note else info.help).replace("%", "%%")


def pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} lacks its =, as in 1=Tumor or CD8a=CD8")
    return key, value
