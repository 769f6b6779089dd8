"""What lies at an address, and the addresses around it."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from viewer.core.errors import ReadError
from viewer.dataset.discovery.file_names import naturally_sorted
from viewer.storage.backends import storage_for
from viewer.storage.paths import Entry, NetworkError, is_url, is_web, join, public_path

WILDCARD = re.compile(r"[*?\[]")
_SET = re.compile(r"[*?\[{]|::|@[0-9]+(\.[^/]*)?$")
_SSH = ("sftp://", "ssh://")


@dataclass(frozen=True, slots=True)
class FolderContents:
    """Folders come first. `names` are those of the `entries`, and `wildcard` picks among them."""

    path: str
    entries: list[Entry] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    wildcard: str = ""


class NoSuchAddress(ReadError):
    """Unlike a folder that cannot be listed, it is not worth opening."""


def tidied(typed: str) -> str:
    text = typed.strip().strip('"')  # Windows copies a path in quotes
    if not is_url(text):
        return os.path.expanduser(text)
    at_home = text.lower().startswith(_SSH) and not _split(text)[1]
    return f"{text}/~" if at_home else text


def _split(url: str) -> tuple[str, str]:
    """The server with its login, and the path on it."""
    path = "".join(public_path(url).partition("://")[2].partition("/")[1:])
    return join(url, "")[:-1].removesuffix(path.removesuffix("/")), path


def with_login(address: str, before: str) -> str:
    """The address line hides a password or a signature, which still holds on the same server."""
    if not (is_url(address) and is_url(before)) or address != public_path(address):
        return address
    if address == public_path(before):
        return before
    (server, path), known = _split(address), _split(before)[0]
    return known + path if server == public_path(known) else address


def parent_of(address: str) -> str | None:
    if not is_url(address):
        here = os.path.abspath(address)
        return None if (above := os.path.dirname(here)) == here else above
    server, path = _split(address)
    return server + (path.rstrip("/").rpartition("/")[0] or "/") if path.strip("/") else None


def shown_name(address: str) -> str:
    name = os.path.basename(public_path(address).rstrip("/"))
    return (unquote(name) if is_web(address) else name) or public_path(address)


def look_at(address: str, is_folder: bool = False) -> FolderContents | None:
    """None for a file, or for a set of files that only opening resolves."""
    storage, refusal, entry = storage_for(address), None, None
    if is_folder and (contents := _contents(address)).entries:
        return contents
    try:
        entry = storage.stat(address)
    except NetworkError:
        raise
    except ReadError as error:  # a bucket may let its keys be listed, but not looked at
        refusal = error
    if entry and not entry.is_folder:
        return None
    path = _split(address)[1] if is_url(address) else address
    if entry is None and _SET.search(path):
        above, name = parent_of(address), shown_name(address)
        if not above or _SET.search(os.path.dirname(path)) or re.search(r"[{@]|::|\*\*", name):
            return None
        return _listed(_contents(above, name))
    if entry is None and refusal is None:
        unlisted = " Or it is a folder of which the server offers no listing." * is_web(address)
        raise NoSuchAddress(f"{public_path(address)} does not exist.{unlisted}")
    contents = contents if is_folder else _contents(address)
    if refusal and not contents.entries:
        raise refusal
    return _listed(contents)


def _listed(contents: FolderContents) -> FolderContents:
    if is_web(contents.path) and not contents.entries:
        raise ReadError(f"The server lists no files in {public_path(contents.path)}.")
    return contents


def _contents(folder: str, wildcard: str = "") -> FolderContents:
    found = {os.path.basename(one.path): one for one in storage_for(folder).list_folder(folder)}
    if is_web(folder):
        found = {unquote(name).replace("/", "%2F"): entry for name, entry in found.items()}
    names = naturally_sorted([name for name in found if name])
    names.sort(key=lambda name: not found[name].is_folder)
    return FolderContents(folder, [found[name] for name in names], names, wildcard)
