"""The one way to write an output: never over a source, never by surprise, never in part."""

import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedWriter, RawIOBase
from pathlib import Path
from typing import Any, BinaryIO
from weakref import WeakKeyDictionary

from viewer.content.sidecars.mixer import find_mixers
from viewer.core.atomic import replacing
from viewer.core.cancel import check_cancelled
from viewer.core.errors import UsageError, WriteError
from viewer.core.limits import MIB
from viewer.core.plugins.contracts import Container
from viewer.core.plugins.registry import file_formats
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index.sidecar_check import find_index
from viewer.storage.compression.codecs import CODECS, ENDINGS
from viewer.storage.paths import is_url

_PACKED = ENDINGS | {".tgz": "gzip"}
_SIDECAR_NAMES = ("dataset_info.json", "features.json", "labels.txt", "property")
_SIDECAR_ENDINGS = (".labels.txt", ".pbtxt", ".lst")
_LISTED: WeakKeyDictionary[ShardSet, tuple[int, dict[object, list[tuple[str, str]]]]] = (
    WeakKeyDictionary()
)


class OutputExistsError(UsageError):
    """The output's name is taken, and replacing was not asked for."""

    @property
    def taken(self) -> str:
        """The message without its advice, which is for the command line."""
        return str(self).rpartition(" Use another")[0]


def compression_named(target: str | Path, like: str | None = None) -> str | None:
    """The compression that a name's ending asks for: `like`, if the ending fits that too."""
    ending = Path(target).suffix.lower()
    return like if like and ending in CODECS[like].endings else _PACKED.get(ending)


def check_target(target: str | Path, dataset: ShardSet | None, force: bool = False) -> Path:
    """Refuse, before any work is done, a file name that must not or cannot be written."""
    path = _local_path(target)
    if os.path.isdir(path):
        raise UsageError(f"{path} is a folder. Give the name of a file to write.")
    if os.path.exists(path):
        if not os.path.isfile(path):
            raise UsageError(f"{path} is a pipe or a device. Give the name of a file to write.")
        for source, role in _alike_protected(path, dataset) if dataset else ():
            with suppress(OSError):  # a source that is gone is not this file
                if os.path.samefile(source, path):
                    raise UsageError(f"{path} is {role}, which is never changed. Use another name.")
    if os.path.lexists(path) and not force:
        raise OutputExistsError(f"{path} exists. Use another name, or --force to replace it.")
    return path


@contextmanager
def output_path(
    target: str | Path, dataset: ShardSet | None, force: bool = False
) -> Iterator[Path]:
    """Yield a hidden path to write. It takes the target's name if the block succeeds."""
    path = check_target(target, dataset, force)
    with naming_failures(path), replacing(path) as partial:
        yield partial
        check_cancelled()
        check_target(path, dataset, force)  # the name may have been taken meanwhile


@contextmanager
def output_file(
    target: str | Path,
    dataset: ShardSet | None,
    force: bool = False,
    compression: str | None = None,
) -> Iterator[BinaryIO]:
    """Like `output_path`, but open. `compression` is a key of CODECS, or None."""
    with output_path(target, dataset, force) as partial, opened(partial, compression) as out:
        yield out


@contextmanager
def output_folder(target: str | Path, dataset: ShardSet, force: bool = False) -> Iterator[Path]:
    """Yield a hidden folder to fill. Its files appear under the target if the block succeeds.

    With `force` they join a folder that has files already, and replace those of the same name.
    """
    path = _local_path(target).resolve()
    if path.exists() and not path.is_dir():
        raise UsageError(f"{path} is a file. Give the name of a folder to write.")
    with naming_failures(path):
        joining = path.exists()
        if joining and not force and any(path.iterdir()):
            raise OutputExistsError(f"{path} is not empty. Use another, or --force to add to it.")
        partial = (path if joining else path.parent) / f".{os.urandom(4).hex()}.partial"
        partial.mkdir()
        try:
            yield partial
            check_cancelled()
            if joining:
                _move_into(partial, path, dataset, force)
            else:
                partial.rename(path)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


@contextmanager
def opened(path: Path, compression: str | None) -> Iterator[BinaryIO]:
    """Open the path that `output_path` gave, for writing."""
    with path.open("wb", MIB // 8) as file:  # a batch is larger, and is not copied once more
        if compression is None:
            yield file
        else:
            with BufferedWriter(_Compressing(file, compression), MIB) as packed:
                yield packed


class _Compressing(RawIOBase):
    def __init__(self, file: BinaryIO, compression: str) -> None:
        self._file = file
        self._packer = CODECS[compression].packer()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._file.write(self._packer.compress(data))
        return memoryview(data).nbytes

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._file.write(self._packer.flush())


def _local_path(target: str | Path) -> Path:
    if is_url(str(target)):
        raise UsageError(
            "This output goes to a local file. Only an export can be written to a URL."
        )
    path = Path(target)
    if not os.path.isdir(path.parent):
        raise UsageError(f"The folder {path.parent} does not exist. Create it first.")
    return path


def _alike_protected(path: Path, dataset: ShardSet) -> list[tuple[str, str]]:
    """Those that may be this file. They are listed once, since a folder asks for each file."""
    if dataset not in _LISTED or _LISTED[dataset][0] != len(dataset.shards):
        listed = defaultdict(list)
        for source, role in _protected(dataset):
            for mark in _marks(source):
                listed[mark].append((source, role))
        _LISTED[dataset] = len(dataset.shards), listed
    return [one for mark in _marks(path) for one in _LISTED[dataset][1].get(mark, ())]


def _marks(path: str | Path) -> Iterator[object]:
    """Its name finds a file that was replaced since, and its number a hard link."""
    yield os.path.realpath(path).casefold()
    with suppress(OSError):
        status = os.stat(path)
        yield status.st_dev, status.st_ino


def _protected(dataset: ShardSet) -> Iterator[tuple[str, str]]:
    entries = (entry for shard in dataset.shards for entry in shard.spec.entries)
    sources = [entry.path for entry in entries if not is_url(entry.path)]
    containers = [plugin for plugin in file_formats() if isinstance(plugin, Container)]
    for source in sources:
        yield source, "a source file"
    for spec in (shard.spec for shard in dataset.shards):
        for name in spec.listing.names.split("\0") if spec.listing and spec.listing.machine else ():
            yield spec.entries[0].path + name, "a source file"
    for source in sources:
        for container in containers:
            if index := find_index(container, source, dataset.folders):
                yield index.path, "the index of a source file"
    for folder in set(map(os.path.dirname, sources)):
        for name, entry in dataset.folders.files(folder).items():
            if name in _SIDECAR_NAMES or name.endswith(_SIDECAR_ENDINGS):
                yield entry.path, "a sidecar of the source"
        for entry in find_mixers(dataset.folders, folder):
            yield entry.path, "a sidecar of the source"


def _move_into(partial: Path, folder: Path, dataset: ShardSet, force: bool) -> None:
    moves = {
        file: folder / file.relative_to(partial) for file in partial.rglob("*") if file.is_file()
    }
    for target in moves.values():
        target.parent.mkdir(parents=True, exist_ok=True)
        check_target(target, dataset, force)
    # All that is replaced goes first, so that old and new files never pass for one whole set.
    aside = Path(tempfile.mkdtemp(dir=partial))
    old = [(one, aside / str(n)) for n, one in enumerate(moves.values()) if os.path.lexists(one)]
    with ExitStack() as undo:
        for source, target in [*old, *moves.items()]:
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()


@contextmanager
def naming_failures(path: str | Path) -> Iterator[None]:
    """The system's own message would name the hidden file, or none."""
    try:
        yield
    except OSError as error:
        raise WriteError(f"{path} was not written: {error.strerror or error}.") from error
