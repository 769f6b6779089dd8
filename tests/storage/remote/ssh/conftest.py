import socket

import pytest

from tests.support import example, tfrecord
from viewer.storage import questions

PASSWORD = "hunter2 p@ss/w:rd%?#é"
ENCODED = "hunter2%20p%40ss%2Fw%3Ard%25%3F%23%C3%A9"
SMALL = tfrecord(example({"number": n}) for n in range(3))


@pytest.fixture
def hosts():
    return pytest.importorskip("tests.storage.remote.ssh.hosts")


@pytest.fixture(autouse=True)
def home(hosts, tmp_path, monkeypatch):
    """Each test starts as a new run does: with no connection, and nothing remembered."""
    from viewer.storage.remote.ssh import connections, credentials, host_keys
    from viewer.storage.remote.waiting import on_loop

    closed = socket.socket()
    closed.bind(("127.0.0.1", 0))
    home = hosts.Home(tmp_path / "home", closed.getsockname()[1])
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(questions, "_window", None)
    monkeypatch.setattr("sys.stdin", None)  # pytest -s leaves a terminal
    yield home
    closed.close()
    for session in connections._sessions.values():
        on_loop(session.close())
    remembered = (credentials._passwords, credentials._wrong, host_keys._accepted)
    for one in (*remembered, connections._sessions, questions.refusals):
        one.clear()


@pytest.fixture
def stranger(hosts, home, tmp_path):
    """An OpenSSH host with the file `a`. It takes the user's key, but is not in known_hosts."""
    if not hosts.SSHD:
        pytest.skip(hosts.NO_SSHD)
    with hosts.openssh(tmp_path / "host") as host:
        host.allow(hosts.new_key(home.ssh / "id_ed25519"))
        host.put("a", SMALL)
        yield host


@pytest.fixture
def host(stranger, home):
    home.trust(stranger)
    return stranger


@pytest.fixture
def guarded(hosts, home, tmp_path):
    """A known host with the file `a`, which asks for a password."""
    with hosts.PasswordHost(tmp_path / "guarded", PASSWORD) as host:
        home.trust(host)
        (host.files / "a").write_bytes(SMALL)
        yield host


class User:
    """Gives the `answers` in turn, and keeps what was `asked`."""

    def __init__(self):
        self.answers, self.asked = [], []

    def __call__(self, question):
        self.asked.append(question)
        return self.answers.pop(0)


@pytest.fixture
def user(home):
    questions.use_asker(user := User())
    return user
