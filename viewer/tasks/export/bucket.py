"""An export to a bucket. Its files wait out of sight, and take their names when all are whole."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from viewer.core.cancel import CancelToken, check_cancelled
from viewer.core.errors import RecordscopeError, UsageError, WriteError
from viewer.dataset.dataset import ShardSet
from viewer.storage.backends import storage_for
from viewer.storage.paths import Entry, folder_of, is_url, is_web, join, name_of, public_path
from viewer.tasks.output import OutputExistsError
from viewer.workers.pool import map_in_order

_SCHEMES = {"s3": "s3", "s3a": "s3", "gs": "gs", "gcs": "gs"}
_AT_ONCE = 8
MARKER = "started"


def check_url(url: str, dataset: ShardSet, force: bool, is_folder: bool) -> None:
    """Refuse, before any work is done, a URL that must not or cannot be written."""
    scheme, _, rest = url.partition("://")
    if scheme not in _SCHEMES:
        raise UsageError(
            f"An export goes to a local path, to s3:// or to gs://, but not to {scheme}://. "
            "Write it here, and copy it there."
        )
    if public_path(url) != url:
        raise UsageError("The URL of an output takes no password or query.")
    if {"", ".", ".."} & set(rest.removesuffix("/").split("/")):
        raise UsageError(f"{url} has an empty part, or one that is only dots. Spell it out.")
    if is_folder:
        if not force and any(not name_of(one.path).startswith(".") for one in _listing(url)):
            raise OutputExistsError(f"{url} is not empty. Use another, or --force to add to it.")
    elif entry := storage_for(url).stat(url):
        _check_replacing(entry, _Sources(dataset), force)


class Upload:
    """Write into the local folder `root`. `hidden` is the URL under which whole files wait."""

    def __init__(self, folder: str, root: Path) -> None:
        self.folder, self.root = folder, root
        self.hidden = join(folder, f".{os.urandom(4).hex()}.partial")
        self.waiting: dict[str, str] = {}  # the URL of each, by its name under the folder
        self.holds_old_files = False
        self.remarks: list[str] = []

    def send(self) -> None:
        """Make room on this machine, by moving what is in `root` out to wait."""
        for name, url in send_files(self.root, join(self.hidden, "new")).items():
            self.take(self.root / name, url)

    def take(self, path: Path, url: str) -> None:
        """The file that belongs at a path under `root` waits at this URL."""
        name = path.relative_to(self.root).as_posix()
        if name in self.waiting:
            raise UsageError(f"Two files would both be called {name}. Export one split at a time.")
        self.waiting[name] = url

    @property
    def names(self) -> list[str]:
        return sorted({*self.waiting, *files_in(self.root)})

    def existing(self) -> dict[str, Entry]:
        """What lies already in the folders that get files, by its name under the output's."""
        places = {name[: name.rfind("/") + 1] for name in self.names}
        return {
            place + name_of(entry.path): entry
            for place in sorted(places)
            for entry in _listing(join(self.folder, place))
        }

    def commit(self, dataset: ShardSet, force: bool) -> None:
        from viewer.storage.remote import writing

        names, existing, sources = self.names, self.existing(), _Sources(dataset)
        old = [name for name in names if name in existing]
        for name in old:
            _check_replacing(existing[name], sources, force)

        def publish(name: str) -> None:
            if name in self.waiting:
                writing.copy(self.waiting[name], self._final(name))
            else:
                writing.upload(self.root / name, self._final(name))

        if len(names) == 1:
            publish(names[0])
            return
        _for_each(old, lambda name: writing.copy(self._final(name), self._aside(name)))
        check_cancelled()
        try:
            # All that is replaced goes first, so that old and new files never pass for one set.
            _for_each(old, lambda name: writing.delete(self._final(name)))
            _for_each(names, publish)
        except BaseException:
            with CancelToken().active():
                self._undo(names, old)
            raise

    def clear_away(self) -> None:
        from viewer.storage.remote import writing

        try:
            if not self.holds_old_files:
                _for_each(_files_under(self.hidden), writing.delete)
        except RecordscopeError as error:  # it may hold the whole output once more, at a price
            self.remarks.append(f"Temporary files are left in {self.hidden}/; delete them. {error}")

    def _undo(self, names: list[str], old: list[str]) -> None:
        from viewer.storage.remote import writing

        try:
            there = self.existing()
            _for_each([self._final(name) for name in names if name in there], writing.delete)
            _for_each(old, lambda name: writing.copy(self._aside(name), self._final(name)))
        except RecordscopeError as error:
            self.holds_old_files = bool(old)
            kept = f" The files that it replaced are in {self._aside('')}." if old else ""
            raise WriteError(
                f"{error} The export stopped halfway, so {self.folder} may hold a part of it.{kept}"
            ) from None

    def _final(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def _aside(self, name: str) -> str:
        return f"{self.hidden}/old/{name}"


@contextmanager
def uploading(url: str, dataset: ShardSet, force: bool, is_folder: bool) -> Iterator[Upload]:
    """What the block writes appears in the bucket if the block succeeds."""
    check_url(url, dataset, force, is_folder)
    with tempfile.TemporaryDirectory(prefix="recordscope-", ignore_cleanup_errors=True) as root:
        upload = Upload(url.removesuffix("/") if is_folder else folder_of(url), Path(root))
        try:
            # A refusal comes before the work. A worker that finds this has the same bucket.
            (upload.root / MARKER).touch()
            send_files(upload.root, upload.hidden)
            yield upload
            check_cancelled()
            upload.commit(dataset, force)
        finally:
            with CancelToken().active():
                upload.clear_away()


def files_in(root: Path) -> list[str]:
    return sorted(one.relative_to(root).as_posix() for one in root.rglob("*") if one.is_file())


def send_files(root: Path, folder: str) -> dict[str, str]:
    """Move the files under `root` to a folder of a bucket. Returns the URL of each."""
    from viewer.storage.remote import writing

    sent = {name: f"{folder}/{name}" for name in files_in(root)}
    for name, url in sent.items():
        writing.upload(root / name, url)
        (root / name).unlink()
    return sent


class _Sources:
    """Indexes and sidecars lie beside the shards, so all that is in their folders counts."""

    def __init__(self, dataset: ShardSet) -> None:
        self._folders, self._trees = set[str](), set[str]()
        self._on_web: dict[str, set[int]] = defaultdict(set)  # a bucket has a web address too
        for shard in dataset.shards:
            for entry in shard.spec.entries:
                if is_web(entry.path):
                    self._on_web[name_of(entry.path)].add(entry.size)
                elif is_url(entry.path) and shard.spec.listing:
                    self._trees.add(_spelled_alike(entry.path))
                elif is_url(entry.path):
                    self._folders.add(_spelled_alike(folder_of(entry.path)))

    def __contains__(self, entry: Entry) -> bool:
        folder = _spelled_alike(folder_of(entry.path))
        served = entry.size in self._on_web.get(name_of(entry.path), ())
        return served or folder in self._folders or folder.startswith(tuple(self._trees))


def _spelled_alike(folder: str) -> str:
    scheme, _, rest = public_path(folder).partition("://")
    return f"{_SCHEMES.get(scheme.lower(), scheme)}://{rest.strip('/')}/"


def _check_replacing(entry: Entry, sources: _Sources, force: bool) -> None:
    if entry.is_folder:
        raise UsageError(f"{entry.path} is a folder. Give the name of a file to write.")
    if entry in sources:
        raise UsageError(
            f"{entry.path} is among the source's files, which are never changed. Use another name."
        )
    if not force:
        raise OutputExistsError(f"{entry.path} exists. Use another name, or --force to replace it.")


def _listing(folder: str) -> list[Entry]:
    return storage_for(folder).list_folder(folder.removesuffix("/"))


def _files_under(folder: str) -> Iterator[str]:
    for entry in _listing(folder):
        yield from _files_under(entry.path) if entry.is_folder else [entry.path]


def _for_each(items: Iterable[str], request: Callable[[str], None]) -> None:
    """Several at once. Even after a failure, none is still under way when this ends."""
    with ThreadPoolExecutor(_AT_ONCE, "bucket") as threads:
        for _ in map_in_order(request, items, threads, _AT_ONCE):
            pass
