"""A message's schema as features: a path of field names for each value that it can hold."""

import threading
from collections import deque
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError as ParseError

from viewer.core.errors import UsageError
from viewer.core.limits import MAX_INNER_FIELDS, MAX_NESTING

_FIELD = descriptor_pb2.FieldDescriptorProto
_MOST_NAMED = 8


@dataclass(frozen=True, slots=True)
class Leaf:
    """The fields on the way from the record. With `oneof`, it names the one set after them.

    If the last field is a message, it is one that holds its own kind, and is given as JSON.
    """

    fields: tuple[Any, ...]
    oneof: str | None = None


def is_repeated(field: Any) -> bool:
    repeated = getattr(field, "is_repeated", None)  # protobuf 7 has no `label`
    return bool(field.label == _FIELD.LABEL_REPEATED if repeated is None else repeated)


def field_name(field: Any) -> str:
    return f"[{field.full_name}]" if field.is_extension else str(field.name)


class Descriptors:
    """The files of a descriptor set. A map is read as its list of entries, in stored order."""

    def __init__(self, data: bytes) -> None:
        try:
            files = {
                one.name: one for one in descriptor_pb2.FileDescriptorSet.FromString(data).file
            }
        except ParseError:
            raise UsageError("The schema is not a descriptor set.") from None
        self.pool: Any = descriptor_pool.DescriptorPool()
        self.maps: set[str] = set()
        self._messages: dict[str, tuple[Any, Any]] = {}
        self._parts: dict[tuple[str, int | None], Any] = {}
        self._lock = threading.Lock()
        for file in files.values():
            self._list(file, file.package, file.message_type)
            try:
                self.pool.Add(file)
            except TypeError as error:
                raise UsageError(f"The schema {file.name} cannot be used: {error}") from None
        self._files = list(files)

    def _list(self, file: Any, scope: str, messages: Any) -> None:
        for message in messages:
            name = f"{scope}.{message.name}".lstrip(".")
            self._messages[name] = file, message
            if message.options.map_entry:
                self.maps.add(name)
                message.options.ClearField("map_entry")
            self._list(file, name, message.nested_type)

    def message(self, name: str) -> Any:
        """By its full name, or by the end of it if only one ends so."""
        name, known = name.lstrip("."), [one for one in self._messages if one not in self.maps]
        found = [name] if name in known else [one for one in known if one.endswith(f".{name}")]
        if len(found) == 1:
            return self.pool.FindMessageTypeByName(found[0])
        from difflib import get_close_matches

        ends = {one.rpartition(".")[2].lower(): one for one in known}
        close = get_close_matches(name.rpartition(".")[2].lower(), ends, 3)
        named = found or [ends[one] for one in close] or known[::-1]
        fault = "several messages" if found else "no message"
        listed = ", ".join(named[:_MOST_NAMED]) + ", …" * (len(named) > _MOST_NAMED)
        raise UsageError(f"The schema has {fault} called {name}. It has {listed or 'none'}.")

    def fields_of(self, message: Any) -> list[Any]:
        extensions = self.pool.FindAllExtensions(message) if message.is_extendable else ()
        return [*message.fields, *sorted(extensions, key=lambda one: one.number)]

    def leaves(self, root: Any) -> dict[str, Leaf]:
        """In the order of the schema. Past the limit, the deeper messages stay whole."""
        found: list[tuple[tuple[int, ...], Leaf]] = []
        waiting = deque[tuple[tuple[int, ...], tuple[Any, ...], Any]]([((), (), root)])
        while waiting:
            order, path, message = waiting.popleft()
            fields = self.fields_of(message)
            holds_itself = any(one.containing_type is message for one in path)
            full = len(found) + len(waiting) + len(fields) > MAX_INNER_FIELDS
            if path and (holds_itself or full or len(path) >= MAX_NESTING or not fields):
                found.append((order, Leaf(path)))
                continue
            for place, field in enumerate(fields):
                oneof = field.containing_oneof
                if oneof and len(oneof.fields) > 1 and oneof.fields[0] is field:
                    found.append(((*order, place, -1), Leaf(path, oneof.name)))
                if field.message_type:
                    waiting.append(((*order, place), (*path, field), field.message_type))
                else:
                    found.append(((*order, place, 0), Leaf((*path, field))))
        found.sort(key=lambda one: one[0])
        return {
            "/".join([*map(field_name, leaf.fields), *filter(None, [leaf.oneof])]): leaf
            for _, leaf in found
        }

    def list_of(self, message: Any, number: int | None) -> Any:
        """A class with a list of these messages, in which only one inner message is parsed.

        The others stay bytes, and so cost a copy however much they hold.
        """
        with self._lock:
            if (key := (message.full_name, number)) not in self._parts:
                self._parts[key] = self._list_of(*key)
            return self._parts[key]

    def _list_of(self, name: str, number: int | None) -> Any:
        source, whole = self._messages[name]
        package = f"recordscope_part{len(self._parts)}"
        file = descriptor_pb2.FileDescriptorProto(name=package, package=package)
        file.dependency.extend(self._files)
        for kept in ("syntax", "edition"):
            if source.HasField(kept):
                setattr(file, kept, getattr(source, kept))
        file.options.CopyFrom(source.options)
        part = file.message_type.add(name="Part", field=whole.field, oneof_decl=whole.oneof_decl)
        for field in part.field:
            plain = not (field.options.HasField("features") or file.options.HasField("features"))
            if plain and field.type == _FIELD.TYPE_MESSAGE and field.number != number:
                field.type = _FIELD.TYPE_BYTES
                field.ClearField("type_name")
        rows = file.message_type.add(name="Rows").field.add(name="rows", number=1)
        rows.label, rows.type = _FIELD.LABEL_REPEATED, _FIELD.TYPE_MESSAGE
        rows.type_name = f".{package}.Part"
        if file.syntax == "editions":
            rows.options.features.message_encoding = descriptor_pb2.FeatureSet.LENGTH_PREFIXED
        self.pool.Add(file)
        return message_factory.GetMessageClass(self.pool.FindMessageTypeByName(f"{package}.Rows"))


@lru_cache(maxsize=4)
def descriptors_of(data: bytes) -> Descriptors:
    return Descriptors(data)
