"""Makes a connection, through any jump hosts, and says why if a login fails."""

import asyncio
from functools import partial
from types import SimpleNamespace
from typing import Any

import asyncssh
from asyncssh import SSHClientConnection

from viewer.core.limits import KIB, MIB
from viewer.storage.remote.ssh.config import LoginError, SshAddress, SshHost
from viewer.storage.remote.ssh.credentials import Ask, SshCredentials
from viewer.storage.remote.ssh.host_keys import HostKeys

_CONNECT_SECONDS = 20
_MAX_JUMPS = 10
# No more than a window's bytes arrive in a round trip, and the usual one has 2 MiB.
_CHANNEL: dict[str, Any] = {"window": 64 * MIB, "max_pktsize": 128 * KIB}
# What the configuration sets up for a shell has no place here.
_NO_SHELL = {"command": None, "request_pty": False, "agent_forwarding": False}
# Each holds unless the configuration has the option that it stands under.
_UNLESS_SET: dict[str, dict[str, Any]] = {
    "Ciphers": {"encryption_algs": "^aes128-gcm@openssh.com,aes256-gcm@openssh.com"},  # quickest
    "Compression": {"compression_algs": ["none", "zlib@openssh.com"]},
    "ServerAliveInterval": {"keepalive_interval": 10},
}


async def log_in(
    address: SshAddress, ask: Ask | None, tunnel: SSHClientConnection | None = None, depth: int = 0
) -> SSHClientConnection:
    """The connection owns its tunnel."""
    try:
        host = await asyncio.to_thread(SshHost, address)
        if depth > _MAX_JUMPS:
            raise LoginError(f"ProxyJump leads in a circle through {address.host}.")
        for jump in [] if tunnel else host.jumps:
            tunnel = await log_in(jump, ask, tunnel, depth + 1)
        connection = await _connect(host, None if host.option("BatchMode") is True else ask, tunnel)
    except BaseException:
        if tunnel:
            tunnel.close()
        raise
    if tunnel:
        connection.set_tunnel(tunnel)
    return connection


async def _connect(
    host: SshHost, ask: Ask | None, tunnel: SSHClientConnection | None
) -> SSHClientConnection:
    known = await asyncio.to_thread(HostKeys, host)
    while True:
        client = SshCredentials(host, known, ask)
        try:
            return await _attempt(host, known, client, tunnel)
        except asyncssh.HostKeyNotVerifiable as error:
            if key := client.untrusted:
                question = known.question(key, ask is not None)
                if question and ask and await ask(question) is None:
                    raise LoginError(f"You did not trust the host key of {host.title}.") from None
                known.add(key)
            elif "revoked" in error.reason:
                raise LoginError(
                    f"The host key of {host.title} is marked as revoked in known_hosts, so no "
                    "login was tried. Tell the host's administrator."
                ) from None
            elif known.authorities:  # its certificate is no good, but its plain key may be known
                known.authorities = []
            else:
                raise LoginError(f"{host.title} cannot be trusted: {error.reason}.") from None
        except asyncssh.KeyExchangeFailed as error:
            raise LoginError(f"No login to {host.title} is possible: {error.reason}.") from None
        except (asyncssh.Error, OSError) as error:
            # A host may hang up on a wrong password, or on too many keys.
            refused = isinstance(error, asyncssh.PermissionDenied) or "authentication" in str(error)
            if not (refused or client.declined or client.sent is not None):
                raise
            client.forget_password()
            raise LoginError(_refusal(host, client, error)) from None
        except ValueError as error:
            raise LoginError(f"Your SSH settings for {host.title} are unusable: {error}") from None


async def _attempt(
    host: SshHost, known: HostKeys, client: SshCredentials, tunnel: SSHClientConnection | None
) -> SSHClientConnection:
    options: dict[str, Any] = known.connect_options() | client.connect_options()
    options |= _CHANNEL | _NO_SHELL
    for name, usual in _UNLESS_SET.items():
        options |= usual if host.option(name) is None else {}
    wide: Any = tunnel and SimpleNamespace(
        create_connection=partial(tunnel.create_connection, **_CHANNEL)
    )
    seconds = host.option("ConnectTimeout") or _CONNECT_SECONDS
    try:
        async with asyncio.timeout(seconds) as limit:
            # asyncssh's own limits would count the time that the user takes to answer.
            client.on_greeted = lambda: limit.reschedule(None)
            return await asyncssh.connect(
                host.address.host,
                host.port,
                username=host.user,
                config=host.config_files,
                tunnel=wide,
                client_factory=lambda: client,
                connect_timeout=0,
                login_timeout=0,
                x11_forwarding=False,
                **options,
            )
    except TimeoutError:
        raise ConnectionError(f"{host.title} gave no answer in {seconds} seconds") from None


def _refusal(host: SshHost, client: SshCredentials, error: Exception) -> str:
    if client.declined:
        return f"The login as {host.account} was cancelled."
    start = f"The login as {host.account} was refused"
    if client.sent is not None and not isinstance(error, asyncssh.PermissionDenied):
        return f"{host.title} hung up after it was given the password, which may be wrong."
    if client.sent is not None:
        return f"{start}. Check the user name and the password."
    if client.still_locked:
        return f"{start}: the key {client.still_locked} was not unlocked."
    if client.lacking:
        return (
            f"The login as {host.account} needs {' or '.join(dict.fromkeys(client.lacking))}, and "
            "nobody can be asked here. Run this in a terminal, or give your SSH agent a key that "
            "the host accepts (ssh-add)."
        )
    if not isinstance(error, asyncssh.PermissionDenied):
        return f"{start} ({error}). Name the right key with IdentityFile and IdentitiesOnly."
    return f"{start}: the host accepts none of your keys. Check the user name and your keys."
