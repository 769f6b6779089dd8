"""Serves sftp:// and ssh:// URLs.

A child process has its parent make each request. So there is one login however many children there
are, even with a one-time code, and no child holds a typed password.
"""

from functools import partial
from typing import Any

from viewer.core.errors import ReadError, UsageError
from viewer.core.extras import REMOTE
from viewer.core.main_process import in_main_process
from viewer.storage.paths import Entry, public_path
from viewer.storage.remote.waiting import on_loop


class Sftp:
    def stat(self, url: str) -> Entry:
        entry: Entry = _request(url, "stat", url=url)
        return entry

    def list_folder(self, url: str) -> list[Entry]:
        entries: list[Entry] = _request(url, "list_folder", url=url)
        return entries

    def real_folder(self, url: str) -> str:
        """The host, and its name for a folder with every link followed."""
        return f"{public_path(url).split('/')[2]}:{_request(url, 'real_path')}"

    def fetch(self, entry: Entry, start: int, end: int) -> bytes:
        data: bytes = _request(entry.path, "fetch", entry=entry, start=start, end=end)
        return data


def _request(url: str, method: str, /, **arguments: Any) -> Any:
    return in_main_process(partial(_send, url, method, arguments))


def _send(url: str, method: str, arguments: dict[str, Any]) -> Any:
    try:
        import asyncssh
    except ImportError:
        raise UsageError(REMOTE.needed_for("sftp://")) from None
    from viewer.storage.remote.ssh.config import parse_url
    from viewer.storage.remote.ssh.connections import session_for
    from viewer.storage.remote.ssh.session import is_broken

    (address, path), session = parse_url(url), None
    try:
        session = session_for(address)
        return on_loop(getattr(session, method)(path=path, **arguments))
    except (asyncssh.SFTPNoSuchFile, asyncssh.SFTPNoSuchPath) as error:
        raise FileNotFoundError(error.reason) from None
    except asyncssh.SFTPPermissionDenied:
        raise ReadError(f"{public_path(url)}: you have no permission for it on the host.") from None
    except asyncssh.Error as error:
        if not is_broken(error):
            raise ReadError(f"{public_path(url)}: the host answers “{error.reason}”.") from None
        if session:
            on_loop(session.close())
        raise ConnectionError(error.reason) from None
