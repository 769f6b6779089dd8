"""Whether a host is the one that known_hosts says, and what to do if it is not in there."""

import hmac
import os
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

from asyncssh import SSHKey, SSHKnownHosts
from asyncssh.public_key import get_default_certificate_algs, get_default_public_key_algs

from viewer.storage.questions import Question
from viewer.storage.remote.ssh.config import LoginError, SshHost

_SYSTEM_FILE = (
    os.path.expandvars(r"%PROGRAMDATA%\ssh\ssh_known_hosts")
    if os.name == "nt"
    else "/etc/ssh/ssh_known_hosts"
)
# A yes holds for this run even if no file can keep it.
_accepted: dict[str, SSHKey] = {}


class HostKeys:
    def __init__(self, host: SshHost) -> None:
        self._host = host
        alias = (host.option("HostKeyAlias") or "").lower()
        bare = alias or host.name
        self._name = bare if alias or host.port == 22 else f"[{bare}]:{host.port}"
        self._own_files = host.files("UserKnownHostsFile", "~/.ssh/known_hosts")
        files = self._own_files + host.files("GlobalKnownHostsFile", _SYSTEM_FILE)
        self._recorded_in: str | None = None
        self.keys = [_accepted[self._name]] if self._name in _accepted else []
        self.authorities: list[SSHKey] = []
        self.revoked: list[SSHKey] = []
        portless: list[SSHKey] = []
        for path in files:
            known = _read(path)
            for name in dict.fromkeys([self._name, bare]):
                keys, authorities, revoked, *_ = known.match(name, "", None)
                (self.keys if name == self._name else portless).extend(keys)
                self.authorities += authorities
                self.revoked += revoked
                if keys and name == self._name:
                    self._recorded_in = self._recorded_in or path
        # As in OpenSSH, an entry without the port can vouch for a key, but not speak against one.
        self._known = bool(self.keys)
        self.keys = self.keys or portless

    def connect_options(self) -> dict[str, Any]:
        if self._host.option("HostKeyAlgorithms"):
            return {"known_hosts": (self.keys, self.authorities, self.revoked)}
        # Given the known keys, asyncssh would offer only their types, and so never see a new key.
        known = {name for key in self.keys for name in key.sig_algorithms}
        names = sorted(get_default_public_key_algs(), key=lambda name: name not in known)
        if self.authorities:
            names = get_default_certificate_algs() + names
        return {
            "known_hosts": ([], [], self.revoked),
            "server_host_key_algs": [name.decode() for name in names],
        }

    def question(self, key: SSHKey, can_ask: bool) -> Question | None:
        """For a key that is not trusted. None if the configuration accepts any new host."""
        title, strict = self._host.title, self._host.option("StrictHostKeyChecking", "ask")
        shown = f"{key.get_algorithm()} {key.get_fingerprint()}"
        if self._known:
            where = f' -f "{self._recorded_in}"'
            mend = f'remove the old key with: ssh-keygen -R "{self._name}"{where}'
            raise LoginError(
                f"The host key of {title} has changed, so no login was tried. Someone may be "
                f"intercepting the connection, or the host was set up anew. It now shows {shown}. "
                "If its administrator confirms that key, "
                + (mend if self._recorded_in else "start Recordscope again.")
            )
        if strict in (False, "off", "accept-new"):
            return None
        if strict is True or not can_ask:
            why = "StrictHostKeyChecking is on" if strict is True else "nobody can be asked here"
            raise LoginError(
                f"{title} is not a known host, and {why}. Its key is {shown}. Check that key and "
                "add it to known_hosts, for instance by logging in once with ssh in a terminal."
            )
        kept = f" It is then added to {self._own_files[0]}." if self._own_files else ""
        return Question(
            "Unknown host",
            f"{title} is not a known host. Its {key.get_algorithm()} key has this fingerprint:\n\n"
            f"{key.get_fingerprint()}\n\n"
            f"Trust the key only if the host's administrator gives the same fingerprint.{kept}",
            accept="Trust and Connect",
        )

    def add(self, key: SSHKey) -> None:
        _accepted[self._name], self.keys, self._known = key, [key], True
        name = self._name
        if self._host.option("HashKnownHosts") is True:
            salt = os.urandom(20)
            digest = hmac.digest(salt, name.encode(), "sha1")
            name = f"|1|{b64encode(salt).decode()}|{b64encode(digest).decode()}"
        line = f"{name} {key.get_algorithm()} {b64encode(key.public_data).decode()}\n"
        for path in map(Path, self._own_files[:1]):
            with suppress(OSError):  # the next run then asks again
                path.parent.mkdir(0o700, exist_ok=True)
                unfinished = path.is_file() and path.read_bytes()[-1:] not in (b"", b"\n")
                with path.open("ab") as file:
                    file.write(b"\n" * unfinished + line.encode())
                if path.is_file():
                    del _accepted[self._name]


def _read(path: str) -> SSHKnownHosts:
    known = SSHKnownHosts()
    try:
        text = Path(path).read_text("utf-8-sig", "replace")
    except (FileNotFoundError, NotADirectoryError):
        return known
    except OSError as error:  # it may hold the key that this host should have
        raise LoginError(f"{path} cannot be read: {error.strerror}.") from None
    for line in text.splitlines():
        with suppress(ValueError):  # OpenSSH passes over a broken line too
            known.load(line)
    return known
