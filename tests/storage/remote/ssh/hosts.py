"""SSH hosts on loopback, and a user's home folder. Nothing of the machine's own SSH takes part."""

import asyncio
import getpass
import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer

import asyncssh

from tests.storage.remote.servers import serving

SSHD = os.name == "posix" and (shutil.which("sshd") or shutil.which("/usr/sbin/sshd"))
NO_SSHD = "OpenSSH's server (openssh-server) is not installed"


def new_key(path, kind="ed25519", passphrase=""):
    """Returns its public half, as a line of text."""
    bits = ["-b", "2048"] if kind == "rsa" else []
    keygen("-t", kind, *bits, "-a", "1", "-N", passphrase, "-C", "", "-f", path)
    return Path(f"{path}.pub").read_text().strip()


def keygen(*arguments):
    command = ["ssh-keygen", "-q", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class Home:
    """An address without a port leads to `port`, and so never to the machine's own server."""

    def __init__(self, folder, port):
        self._port = port
        self.folder, self.ssh = folder, folder / ".ssh"
        self.ssh.mkdir(parents=True)
        self.known_hosts = self.ssh / "known_hosts"
        self.env = {"HOME": str(folder), "USERPROFILE": str(folder), "SSH_AUTH_SOCK": ""}
        self.configure()

    def configure(self, *lines):
        lines += ("Host *", "HostName 127.0.0.1", f"Port {self._port}")
        lines += (f'GlobalKnownHostsFile "{(self.ssh / "global").as_posix()}"',)
        (self.ssh / "config").write_text("".join(f"{line}\n" for line in lines))

    def trust(self, host, port=None):
        with self.known_hosts.open("a") as file:
            file.write(f"[127.0.0.1]:{port or host.port} {host.key}\n")


@contextmanager
def openssh(folder):
    with serving(OpenSsh(folder)) as host:
        try:
            yield host
        finally:
            host.drop()


class OpenSsh(ThreadingTCPServer):
    """Starts a real sshd for each connection, as inetd does. It serves the current user by key."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Sshd)
        self.folder, self.files, self.port = folder, folder / "files", self.server_address[1]
        self.files.mkdir(parents=True)
        self.user, self.key = getpass.getuser(), new_key(folder / "key")
        self.url = f"sftp://127.0.0.1:{self.port}{self.files}"
        self.sockets, self.down = [], False
        self.settings = {
            "HostKey": folder / "key",
            "AuthorizedKeysFile": folder / "authorized",
            "AuthenticationMethods": "publickey",
            "Subsystem": f"sftp internal-sftp -d {self.files}",
            **dict.fromkeys(("StrictModes", "UsePAM", "PermitUserRC"), "no"),
        }
        if os.geteuid() == 0:  # root's sshd needs this empty folder, which its service would make
            os.makedirs("/run/sshd", 0o755, exist_ok=True)

    def allow(self, public_key):
        with (self.folder / "authorized").open("a") as file:
            file.write(f"{public_key}\n")

    def put(self, name, data):
        (self.files / name).parent.mkdir(parents=True, exist_ok=True)
        (self.files / name).write_bytes(data)
        return f"{self.url}/{name}"

    def come_back(self):
        """Only once the reads in the background have failed, so that none fails afterwards."""
        for thread in threading.enumerate():
            if thread.name == "remote":
                thread.join(10)
        self.down = False

    def drop(self):
        for one in self.sockets:
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)


class _Sshd(BaseRequestHandler):
    def handle(self):
        host = self.server
        if host.down:
            return
        host.sockets.append(self.request)
        options = [f"-o{name}={value}" for name, value in host.settings.items()]
        command = [SSHD, "-i", "-f", os.devnull, "-E", host.folder / "log", *options]
        subprocess.run(command, stdin=self.request, stdout=self.request, stderr=subprocess.DEVNULL)


class PasswordHost:
    """OpenSSH checks passwords against the system's accounts, so asyncssh's server stands in.

    `heard` is each user and password that arrived. With a `code`, it asks for that as well.
    """

    def __init__(self, files, password):
        self.files, self.password, self.code, self.heard = files, password, None, []
        files.mkdir()
        self._key = asyncssh.generate_private_key("ssh-ed25519")
        self.key = self._key.export_public_key().decode().strip()
        self._connections, self._loop = [], asyncio.new_event_loop()

    def url(self, login, name=""):
        return f"sftp://{login}@127.0.0.1:{self.port}/{name}"

    def __enter__(self):
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        self._server = self._run(self._listen())
        self.port = self._server.get_port()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._server.close)
        self.drop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def drop(self):
        async def drop():
            for connection in self._connections:
                connection.abort()
                await connection.wait_closed()

        self._run(drop())

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _listen(self):
        host = self

        class Server(asyncssh.SSHServer):
            def connection_made(self, connection):
                host._connections.append(connection)

            def password_auth_supported(self):
                return not host.code

            def validate_password(self, user, password):
                host.heard.append((user, password))
                return password == host.password

            def kbdint_auth_supported(self):
                return True

            def get_kbdint_challenge(self, *_):
                code = [("Verification code: ", True)] if host.code else []
                return "", "", "", [("Password: ", False), *code]

            def validate_kbdint_response(self, user, answers):
                password, *code = answers
                right = self.validate_password(user, password)
                return right and code == ([host.code] if host.code else [])

        return await asyncssh.listen(
            "127.0.0.1",
            0,
            server_factory=Server,
            server_host_keys=[self._key],
            sftp_factory=lambda channel: asyncssh.SFTPServer(channel, os.fsencode(self.files)),
            gss_host=None,
        )
