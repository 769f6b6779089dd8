"""A view as JSON's kinds of data, by the types of its fields. Defaults are left out."""

from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from viewer.ui.session.view_state import ViewState

_LARGEST = 1 << 62  # a number must fit NumPy's integers


def to_plain(value: Any) -> Any:
    if is_dataclass(value):
        held = ((one, getattr(value, one.name)) for one in fields(value))
        return {one.name: to_plain(part) for one, part in held if part != one.default}
    return [to_plain(one) for one in value] if isinstance(value, tuple) else value


def view_from(plain: object) -> ViewState:
    """Fields of a later release are passed over. Raises ValueError for one of a wrong type."""
    view: ViewState = _typed(plain, ViewState, "the view")
    return view


def _typed(plain: Any, kind: Any, name: str) -> Any:
    if isinstance(kind, UnionType):
        (other,) = set(get_args(kind)) - {NoneType}
        return None if plain is None else _typed(plain, other, name)
    if get_origin(kind) is tuple and isinstance(plain, list):
        return tuple(_typed(one, get_args(kind)[0], name) for one in plain)
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(plain, dict):
        kinds = get_type_hints(kind)
        parts = {key: _typed(one, kinds[key], key) for key, one in plain.items() if key in kinds}
        try:
            return kind(**parts)
        except TypeError:
            raise ValueError(f"{name} lacks a field") from None
    if kind is float and type(plain) is int:
        return float(plain)
    if type(plain) is not kind or (kind is int and not 0 <= plain < _LARGEST):
        raise ValueError(f"{name} cannot be {plain!r:.40}")
    return plain
