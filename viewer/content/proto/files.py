"""Reads a `.proto` file with its imports, or a descriptor set."""

import os
import re
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module, resources
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2
from google.protobuf.message import DecodeError as ParseError

from viewer.core import extras
from viewer.core.errors import UsageError
from viewer.core.formatting import byte_size, printable
from viewer.core.limits import MAX_SIDECAR_BYTES

_TOKEN = re.compile(
    rb"""//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|"""
    rb"""\bimport\s*(?:(?:public|weak|option)\s*)?["']([^"'\n]*)["']""",
    re.DOTALL,
)
_WELL_KNOWN = re.compile(r"google/protobuf/(\w+)\.proto")
_ERRORS_TOLD = 3
_COMPILING = threading.Lock()


@dataclass(frozen=True, slots=True)
class SchemaFile:
    """`descriptors` is a descriptor set, imports first. `messages` are those to choose from."""

    descriptors: bytes
    messages: list[str]


def read_schema(path: str, folders: Sequence[str] = ()) -> SchemaFile:
    """Imports are looked for in `folders`, and then in those above the file. Raises UsageError."""
    data, file = _read(Path(path)), Path(path).absolute()
    files = _descriptor_set(data)
    if compiled := not files:
        if b"\0" in data:
            raise UsageError(f"{path} is neither a .proto file in UTF-8 nor a descriptor set.")
        if not extras.PROTO.installed:
            raise UsageError(extras.PROTO.needed_for("A .proto file"))
        if absent := [one for one in folders if not os.path.isdir(one)]:
            raise UsageError(f"{absent[0]} is not a folder.")
        sources = _with_imports(file, data, [*map(Path, folders), file.parent])
        files = _descriptor_set(_compile(sources))
    ordered = _imports_first(path, {one.name: one for one in files})
    own = ordered[-1:] if compiled else [f for f in ordered if not _WELL_KNOWN.fullmatch(f.name)]
    messages = [name for one in reversed(own) for name in _names(one.package, one.message_type)]
    if not messages:
        raise UsageError(f"{path} defines no message.")
    return SchemaFile(descriptor_pb2.FileDescriptorSet(file=ordered).SerializeToString(), messages)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SIDECAR_BYTES + 1)
    except OSError as error:
        raise UsageError(f"The schema {path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_SIDECAR_BYTES:
        raise UsageError(
            f"{path} is past the limit of {byte_size(MAX_SIDECAR_BYTES)} for a schema."
        )
    return data


def _descriptor_set(data: bytes) -> list[Any]:
    try:
        files = list(descriptor_pb2.FileDescriptorSet.FromString(data).file)
    except ParseError:
        return []
    return files if all(one.name for one in files) else []


def _names(scope: str, messages: Any) -> Iterator[str]:
    for message in messages:
        if not message.options.map_entry:
            yield (name := f"{scope}.{message.name}".lstrip("."))
            yield from _names(name, message.nested_type)


def _imports_first(path: str, files: dict[str, Any]) -> list[Any]:
    ordered: dict[str, Any] = {}
    entered: set[str] = set()

    def add(name: str) -> None:
        if name not in entered:
            entered.add(name)
            file = files.get(name) or _well_known(path, name)
            file.ClearField("source_code_info")
            for needed in file.dependency:
                add(needed)
            ordered[name] = file

    for name in files:
        add(name)
    return list(ordered.values())


def _well_known(path: str, name: str) -> Any:
    try:
        found = _WELL_KNOWN.fullmatch(name)
        module = import_module(f"google.protobuf.{found[1]}_pb2") if found else None
    except ImportError:
        module = None
    if module is None:
        raise UsageError(
            f"{path} lacks the import {printable(name)}. Make it with protoc --include_imports."
        )
    return descriptor_pb2.FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)


def _with_imports(file: Path, data: bytes, folders: list[Path]) -> dict[str, bytes]:
    """Each text by the name that it is imported under. The file itself is last."""
    sources: dict[str, bytes] = {}
    waiting = [(file.name, data)]
    for importer, text in waiting:
        for found in filter(None, _TOKEN.findall(text)):
            name = found.decode(errors="replace")
            if name not in sources and not _WELL_KNOWN.fullmatch(name):
                sources[name] = _read(_find(name, importer, file, folders))
                waiting.append((name, sources[name]))
    own = re.sub(r"[^\w.]", "_", file.name, flags=re.ASCII)
    return sources | {f"own/{own}" if own in sources else own: data}


def _find(name: str, importer: str, file: Path, folders: list[Path]) -> Path:
    parts = name.split("/")
    if {"", ".", ".."}.intersection(parts) or re.search(r"[\\:\0]", name):
        raise UsageError(f"{importer} imports {printable(name)}, which is no plain relative path.")
    places = [folder / name for folder in (*folders, *file.parents)]
    # Files that were downloaded one by one have lost their folders.
    places += [one.joinpath(*parts[cut:]) for cut in range(1, len(parts)) for one in folders]
    if found := next((one for one in places if os.path.isfile(one) and one != file), None):
        return found
    raise UsageError(
        f"{importer} imports {printable(name)}, which is in no folder above {file.name}. "
        "Put it there, or name the folder that holds it (--proto-path)."
    )


@contextmanager
def _standard_error_to(file: int) -> Iterator[None]:
    if os.name == "nt":  # protoc has a C library of its own, which keeps the handle it began with
        yield
        return
    kept = os.dup(2)
    try:
        os.dup2(file, 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def _compile(sources: dict[str, bytes]) -> bytes:
    """protoc writes its errors to the process's own standard error, which is lent to it."""
    from grpc_tools import protoc

    with _COMPILING, tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as errors:
        root, out = Path(folder, "sources"), Path(folder, "descriptors")
        for name, text in sources.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(text)
        includes = [f"-I{root}", f"-I{resources.files('grpc_tools') / '_proto'}"]
        asked = ["protoc", *includes, "--include_imports", f"-o{out}", str(root / [*sources][-1])]
        with _standard_error_to(errors.fileno()):
            failed = protoc.main(asked)
        if not failed:
            return out.read_bytes()
        errors.seek(0)
        lines = errors.read().decode(errors="replace").replace(f"{root}{os.sep}", "").splitlines()
    if not lines:
        raise UsageError(
            "The schema does not compile. Give it to a command in a terminal, such as "
            "`recordscope cat --proto`, and the compiler prints its reasons there."
        )
    faults = [one for one in lines if re.match(r"\S+:\d+:\d+: (?!warning)", one)] or lines
    raise UsageError(f"The schema does not compile: {printable(' '.join(faults[:_ERRORS_TOLD]))}")
