"""Settings are frozen dataclasses whose fields carry their own label, help and range.

The docks, the command line, the saved run and the methods text are all made from
those fields, so a default is written once.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from napari_cn.errors import InputError, listing

T = TypeVar("T")


@dataclass(frozen=True)
class About:
    """How a setting is shown to users."""

    label: str
    help: str
    limits: tuple[float, float] | None = None
    """The range in docks and on the command line. Python takes any sensible value."""
    choices: tuple[str, ...] = ()
    """The words it takes: all its values, or those beside a number, such as "all"."""


def setting(
    default: Any,
    label: str,
    help: str,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    """Declare a field of a settings dataclass."""
    about = About(label, help, limits, choices)
    return field(default=default, metadata={"about": about})


def about(settings: Any) -> dict[str, About]:
    """Describe each field of a settings class or value, by name."""
    return {f.name: f.metadata["about"] for f in fields(settings)}


def settle(settings: Any, **values: Any) -> None:
    """Store checked values in a frozen dataclass, from its `__post_init__`."""
    for name, value in values.items():
        object.__setattr__(settings, name, value)


def check_fields(settings: Any) -> None:
    """Make each switch a bool, and refuse a word that its setting does not take."""
    for each in fields(settings):
        value, choices = getattr(settings, each.name), each.metadata["about"].choices
        if isinstance(each.default, bool):
            settle(settings, **{each.name: bool(value)})
        elif choices and isinstance(each.default, str):
            check_choice(each.name, value, choices)


def listed(values: Any, clean: Callable[[Any], T]) -> tuple[T, ...] | None:
    """One value or several as a tuple, each cleaned and none twice. None stays None.

    >>> listed("CD8", str), listed([3, "3", 4], str), listed(None, str)
    (('CD8',), ('3', '4'), None)
    """
    if values is None:
        return None
    single = isinstance(values, str) or not isinstance(values, Iterable)
    return tuple(dict.fromkeys(map(clean, [values] if single else values)))


def check_whole(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """Return `value` as an int, refusing anything but a whole number in the range."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(
            f"{name} must be a whole number of at least {least}, not {value!r}."
        )
    if int(value) > most:
        raise InputError(f"{name} can be at most {most:,}, not {int(value):,}.")
    return int(value)


def check_positive(name: str, value: Any) -> float:
    """Return `value` as a float, refusing anything but a finite number above zero."""
    number = isinstance(value, Real) and not isinstance(value, bool)
    if not number or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a number above zero, not {value!r}.")
    return float(value)


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    """Refuse anything but one of `choices`."""
    if value not in choices:
        raise InputError(f"{name} must be one of {listing(choices)}, not {value!r}.")


def value_type(settings: Any, name: str) -> tuple[Any, bool]:
    """The type of a field without its words and None, and whether it is a tuple of them.

    >>> @dataclass
    ... class Example:
    ...     sample: int | Literal["all"]
    ...     types: tuple[str, ...] | None
    >>> value_type(Example, "sample"), value_type(Example, "types")
    ((<class 'int'>, False), (<class 'str'>, True))
    """
    hint = get_type_hints(settings if isinstance(settings, type) else type(settings))[
        name
    ]
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    kinds = [k for k in options if k is not NoneType and get_origin(k) is not Literal]
    if len(kinds) != 1:
        return (hint if kinds else str), False
    many = get_origin(kinds[0]) in (tuple, Sequence)
    return (get_args(kinds[0])[0] if many else kinds[0]), many
