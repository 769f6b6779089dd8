"""From an address to a host, a user and their settings, by way of ~/.ssh/config."""

import getpass
import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from asyncssh.config import SSHClientConfig
from fsspec.config import conf

from viewer.core.errors import UsageError
from viewer.storage.paths import NetworkError, public_path, split_credentials

_PLACE = re.compile(r"(?:\[([\w:.%]+)\]|(\w[\w.+-]*))(?::([0-9]{0,5}))?")
_USUAL_KEYS = [f"~/.ssh/id_{kind}" for kind in ("ed25519", "ecdsa", "rsa")]


class LoginError(NetworkError):
    """The host or the user was not accepted. Trying again unasked would not help."""


@dataclass(frozen=True, slots=True)
class SshAddress:
    """As a URL or ProxyJump spells it. The password is no part of its identity."""

    host: str
    port: int | None
    user: str | None
    password: str | None = field(compare=False, repr=False)


def parse_url(url: str, final: bool = True) -> tuple[SshAddress, str]:
    """With the path as the server takes it, where a relative one starts at the home folder."""
    credentials = split_credentials(url.partition("://")[2])[0]
    place, _, path = split_credentials(public_path(url).partition("://")[2])[1].partition("/")
    found = _PLACE.fullmatch(place)
    if not found or int(found[3] or 0) > 0xFFFF:
        raise UsageError(
            f"{public_path(url)} names no host and port. Write sftp://user@host:port/path, or "
            "sftp://host/~/path for a path in your home folder."
        )
    user, _, password = credentials.partition(":")
    usual = _fsspec_settings() if final else {}
    port = found[3] or usual.get("port")
    address = SshAddress(
        found[1] or found[2],
        int(port) if port else None,
        _decoded(user) or usual.get("username"),
        _decoded(password) or usual.get("password") or usual.get("passphrase"),
    )
    return address, f".{path[1:]}" if path.partition("/")[0] == "~" else f"/{path}"


def _decoded(text: str) -> str:
    """If the escapes spell no text, the percent signs were meant as they stand."""
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        return text


def _fsspec_settings() -> dict[str, Any]:
    """fsspec's configuration applies to every kind of URL."""
    return {**conf.get("sftp", {}), **conf.get("ssh", {})}


class _SshConfig(SSHClientConfig):
    """With the options that asyncssh passes over."""

    _percent_expand = SSHClientConfig._percent_expand | {"UserKnownHostsFile"}
    _handlers = SSHClientConfig._handlers | {
        name.lower(): (name, SSHClientConfig._set_bool_or_str)
        for name in ("StrictHostKeyChecking", "HashKnownHosts", "BatchMode")
    }


class SshHost:
    """One machine on the way: the last, or a jump host."""

    def __init__(self, address: SshAddress) -> None:
        self.address = address
        path, me = os.path.expanduser(os.path.join("~", ".ssh", "config")), getpass.getuser()
        self.config_files = [path] if os.path.isfile(path) else []
        given = (me, address.user or (), address.host, address.port or ())
        try:
            config = _SshConfig.load(None, self.config_files, False, False, False, *given)
            if config.has_match_final():
                config = _SshConfig.load(None, self.config_files, False, False, True, *given)
        except (ValueError, OSError, RecursionError) as error:
            raise LoginError(f"Your SSH configuration cannot be read: {error}") from None
        self._config = config
        self.name: str = self.option("Hostname", address.host).lower()
        self.port: int = self.option("Port", 22)
        self.user: str = self.option("User", me)

    def option(self, name: str, default: Any = None) -> Any:
        return self._config.get(name, default)

    def files(self, name: str, *usual: str) -> list[str]:
        return [os.path.normpath(os.path.expanduser(one)) for one in self.option(name, usual)]

    @property
    def key_files(self) -> list[str]:
        named = _fsspec_settings().get("key_filename") or []
        named = [named] if isinstance(named, str) else named
        return list(filter(os.path.isfile, named + self.files("IdentityFile", *_USUAL_KEYS)))

    @property
    def jumps(self) -> list[SshAddress]:
        hops = filter(None, (self.option("ProxyJump") or "").split(","))
        return [parse_url(f"ssh://{hop.removeprefix('ssh://')}", final=False)[0] for hop in hops]

    @property
    def title(self) -> str:
        return self.name if self.port == 22 else f"{self.name} (port {self.port})"

    @property
    def account(self) -> str:
        return f"{self.user}@{self.title}"
