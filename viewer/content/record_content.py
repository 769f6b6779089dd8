"""The features of one record, or the arrays of one file, as content."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from viewer.content.annotations.labels import Labels
from viewer.content.annotations.wanted import WantedClasses
from viewer.content.detect.default_feature import telling_rank
from viewer.content.detect.recognise import Context, recognise
from viewer.content.detect.strings import message_content
from viewer.content.fields.record_fields import WithFields
from viewer.content.fields.selection import holders_of
from viewer.content.images.colours import CLASSES, PALETTE
from viewer.content.model import MESSAGE, Content, nothing
from viewer.content.overrides import Chosen, Look, View, whole_key
from viewer.content.sidecars.reader import Sidecars
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.limits import MAX_NESTING
from viewer.core.plugins import traits
from viewer.core.values import Array, Value
from viewer.dataset.columns import flatten
from viewer.dataset.roles import Role, role_of

_RANKED = 200  # of a thousand features, the first stand for the rest
MOST_PARTS = 500


class Reading:
    """It keeps what it has recognised, so it lives as long as one request or one selection.

    The fields of a message inside a value have a reading of their own, whose `prefix` is the
    value's name and a slash.
    """

    def __init__(
        self,
        features: Mapping[str, Value],
        sidecars: Sidecars,
        chosen: Chosen,
        labels: Callable[[str], Labels | None],
        whole: bool = False,
        mxnet: bool = False,
        prefix: str = "",
        depth: int = 0,
    ) -> None:
        self.features, self.chosen, self.prefix = features, chosen, prefix
        self.sidecars, self._labels = sidecars, labels
        self.whole, self.mxnet, self._depth = whole, mxnet, depth
        self.wanted = WantedClasses()
        self.token_features: tuple[str, ...] = ()  # those that are read with a tokenizer
        self._contents: dict[str, Content] = {}
        self.last_overlays: tuple[object, Any] | None = None  # for the value's view
        self._insides: dict[str, Reading] = {}

    @property
    def source(self) -> Mapping[str, Value]:
        """The record or the arrays that it was made for."""
        return self.features.stored if isinstance(self.features, WithFields) else self.features

    def key(self, name: str) -> str:
        """What the user's choices for a feature go by."""
        return whole_key(name) if self.whole else self.prefix + name

    def look(self, name: str) -> Look:
        return self.chosen.looks.get(self.key(name), Look())

    def labels(self, name: str) -> Labels | None:
        return self._labels(self.prefix + name)

    def content(self, name: str) -> Content:
        if name not in self._contents:
            self._contents[name] = self.content_as(name, self._view(name))
        return self._contents[name]

    def _within_message(self, name: str) -> tuple["Reading", str] | None:
        """A field of a message is read beside its own siblings, which may give its shape."""
        stored = self.features.stored if isinstance(self.features, WithFields) else None
        for holder in holders_of(name) if stored is not None and name not in stored else ():
            if holder in (stored or ()) and self.content(holder).kind == MESSAGE:
                with suppress(DecodeError, UnsupportedError):
                    if (field := name[len(holder) + 1 :]) in self.inside(holder).features:
                        return self.inside(holder), field
        return None

    def content_as(self, name: str, view: View | None) -> Content:
        if within := self._within_message(name):
            return within[0].content_as(within[1], view)
        try:
            value = self.features[name]
        except KeyError:
            return nothing()
        except (DecodeError, UnsupportedError) as error:
            return nothing("does not decode", f"The value does not decode: {error}.")
        decoders = self.features.decoders if isinstance(self.features, WithFields) else {}
        if name in decoders and not view and isinstance(value, list) and value:
            return replace(message_content(decoders[name], value), strings=value)
        spec = self.sidecars.specs.get(self.prefix + name)
        siblings = {} if self.whole else self.features
        shapes, rate = self.sidecars.patch_shapes, self.chosen.rates.get(self.key(name))
        return recognise(value, Context(name, siblings, spec, view, shapes, rate))

    def _view(self, name: str) -> View | None:
        view, of_rows = self.chosen.views.get(self.key(name)), self.chosen.views.get(name)
        array = self.features.get(name) if self.whole and of_rows and not view else None
        if of_rows and isinstance(array, Array) and array.ndim:
            return View(of_rows.dtype, (array.shape[0], *of_rows.shape))
        return view

    def inside(self, name: str) -> "Reading":
        """The fields of a message. Raises DecodeError or UnsupportedError."""
        if name not in self._insides:
            fields = self.content(name).fields
            assert fields
            if self._depth >= MAX_NESTING:
                raise UnsupportedError(f"It nests deeper than the limit of {MAX_NESTING} levels.")
            self._insides[name] = Reading(
                fields(),
                self.sidecars,
                self.chosen,
                self._labels,
                prefix=f"{self.prefix}{name}/",
                depth=self._depth + 1,
            )
        return self._insides[name]

    def parts(self, name: str) -> dict[str, tuple["Reading", str]]:
        """The innermost fields of a message by their paths below it, up to a limit."""
        start = len(self.prefix) + len(name) + 1
        leaves = islice(self.inside(name)._leaves(), MOST_PARTS)
        return {(reading.prefix + leaf)[start:]: (reading, leaf) for reading, leaf in leaves}

    def _leaves(self) -> Iterator[tuple["Reading", str]]:
        for name in self.features:
            content = self.content(name)
            if content.kind == MESSAGE:
                try:
                    yield from self.inside(name)._leaves()
                    continue
                except (DecodeError, UnsupportedError) as error:
                    content.fault = str(error)
            yield self, name

    def candidates(self, most: int) -> list[str]:
        """The first features by name. Under a schema, most of which may be unset, the filled."""
        names, stored = sorted(self.features), getattr(self.features, "stored", None)
        if traits.has(getattr(stored, "decoder", None), traits.SCHEMA):
            return list(islice((one for one in names if _is_set(self.features[one])), most))
        return names[:most]

    def most_telling(self, by_name: bool) -> str | None:
        """Of equals the first wins: `by_name`, or as they are stored."""
        names = self.candidates(_RANKED) if by_name else list(self.features)[:_RANKED]

        def rank(name: str) -> float:
            return telling_rank(name, self.content(name)) + 1.5 * (name in self.token_features)

        return max(names, key=rank, default=None)

    def default_map(self, name: str) -> str:
        """Masks are drawn by class, in distinct colours; all else in its palette, or grey."""
        content = self.content(name)
        spec = self.sidecars.specs.get(self.prefix + name)
        role = role_of(name, spec.role if spec else "")
        named = Role.MASK in role or name == self.chosen.overlay.mask
        if content.header:
            whole_numbers = content.header.format != "JPEG" and not (
                spec and spec.dtype == "float32"
            )
        else:
            whole_numbers = content.array is not None and content.array.dtype.kind in "biu"
        return CLASSES if named and whole_numbers else PALETTE


def _is_set(value: Value) -> bool:
    items = flatten(value)
    return any(items) if isinstance(items, list) else bool(items.any())
