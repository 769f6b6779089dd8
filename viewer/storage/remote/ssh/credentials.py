"""Answers a host during one login: with keys, a password, or whatever else it asks for."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import asyncssh
from asyncssh import SSHKey, SSHKeyPair

from viewer.storage.questions import Question
from viewer.storage.remote.ssh.config import SshHost
from viewer.storage.remote.ssh.host_keys import HostKeys

Ask = Callable[[Question], Awaitable[str | None]]
_PASSWORD = re.compile(r"(?!.*(one.time|otp|token)).*password", re.I | re.S)
_PASSPHRASE_TRIES = 3

# In memory only, so that a dropped connection is made again without a question.
_passwords: dict[str, str] = {}  # by account
_passphrases: dict[str, str] = {}  # by key file
_wrong: set[tuple[str, str | None]] = set()  # an account, and the password of its URL


class SshCredentials(asyncssh.SSHClient):
    """`ask` is None if nobody can be asked. The attributes tell why a login failed."""

    def __init__(self, host: SshHost, known: HostKeys, ask: Ask | None) -> None:
        self._host, self._known, self._ask = host, known, ask
        self._locked: list[str] = []
        self._challenged = False
        self.on_greeted: Callable[[], object] = lambda: None
        self.untrusted: SSHKey | None = None
        self.sent: str | None = None
        self.declined = False
        self.still_locked: str | None = None
        self.lacking: list[str] = []

    def connect_options(self) -> dict[str, Any]:
        """asyncssh would stop at a key file that is absent, and skip one that has a passphrase."""
        pairs: list[SSHKeyPair] = []
        public: list[bytes] = []
        unlock: Any = partial(self._unlock_from_thread, asyncio.get_running_loop())
        certificates = list(filter(os.path.isfile, self._host.files("CertificateFile")))
        for path in self._host.key_files:
            halves = [key.public_data for key in _public_halves(path)]
            public += halves
            if path.endswith(".pub"):  # it only names one of the agent's keys
                continue
            try:
                # Given the public half, it unlocks a key only once the host has said yes to it.
                pairs += asyncssh.load_keypairs([path], unlock if halves else None, certificates)
            except (ValueError, OSError) as error:
                if str(error).startswith("Passphrase"):
                    self._locked.append(path)
        public += [pair.public_data for pair in pairs]
        only = self._host.option("IdentitiesOnly")
        return {"client_keys": pairs, "client_certs": [], "agent_identities": only and public}

    def validate_host_public_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        if key not in self._known.keys:
            self.untrusted = key
        return self.untrusted is None

    def validate_host_ca_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        return key in self._known.authorities

    def begin_auth(self, username: str) -> None:
        self.on_greeted()

    async def public_key_auth_requested(self) -> list[SSHKeyPair] | None:
        while self._locked:
            if passphrase := await self._passphrase(path := self._locked.pop(0)):
                return list(asyncssh.load_keypairs([path], passphrase))
        return None

    async def password_auth_requested(self) -> str | None:
        """Once only, though a host may offer to take a password in two ways."""
        if self.sent is not None:
            return None
        account, given = self._host.account, self._host.address.password
        if self._ask and (account, given) in _wrong:
            given = None
        password = _passwords.get(account, given)
        if password is None:
            question = Question("Log in", f"{account} needs a password.", "Password:")
            password = await self._answer(question, "a password")
        self.sent = password
        return password

    def kbdint_auth_requested(self) -> str | None:
        first, self._challenged = not self._challenged, True
        return "" if first else None

    async def kbdint_challenge_received(
        self, name: str, instructions: str, lang: str, prompts: Sequence[tuple[str, bool]]
    ) -> list[str] | None:
        answers = []
        for prompt, echo in prompts:
            if _PASSWORD.match(prompt) and not echo:
                answer = await self.password_auth_requested()
            else:
                *lines, last = prompt.strip().splitlines() or ["Answer:"]
                said = [f"{self._host.account} asks:", name, instructions, *lines]
                question = Question("Log in", "\n".join(filter(None, said)), last, not echo)
                answer = await self._answer(question, f"an answer to “{last}”")
            if answer is None:
                return None
            answers.append(answer)
        return answers

    def auth_completed(self) -> None:
        if self.sent is not None:
            _passwords[self._host.account] = self.sent

    def forget_password(self) -> None:
        _passwords.pop(self._host.account, None)
        if self.sent == self._host.address.password:
            _wrong.add((self._host.account, self.sent))

    def _unlock_from_thread(self, loop: asyncio.AbstractEventLoop, path: str) -> str | None:
        return asyncio.run_coroutine_threadsafe(self._passphrase(path), loop).result()

    async def _passphrase(self, path: str) -> str | None:
        """An empty answer passes over the key."""
        for known in (_passphrases.get(path), self._host.address.password):
            if known and await _unlocks(known, path):
                return known
        text = f"The key {path} is locked."
        for _ in range(_PASSPHRASE_TRIES):
            question = Question("Unlock key", text, "Passphrase:", accept="Unlock")
            passphrase = await self._answer(question, f"the passphrase of {path}")
            if not passphrase or await _unlocks(passphrase, path):
                return passphrase or None
            text = f"That passphrase does not unlock {path}."
        self.still_locked = path
        return None

    async def _answer(self, question: Question, what: str) -> str | None:
        if self.declined:
            return None
        if not self._ask:
            self.lacking.append(what)
            return None
        answer = await self._ask(question)
        self.declined = answer is None
        return answer


async def _unlocks(passphrase: str, path: str) -> bool:
    try:
        await asyncio.to_thread(asyncssh.read_private_key, path, passphrase)
    except ValueError:
        return False
    _passphrases[path] = passphrase
    return True


def _public_halves(path: str) -> list[SSHKey]:
    for name in (f"{path}.pub", path):
        with suppress(ValueError, OSError):
            return [asyncssh.read_public_key(name)]
    return []
