import os
import subprocess
import tempfile

import pytest

import viewer
from tests.storage.remote.ssh.conftest import ENCODED, PASSWORD
from tests.support import recordscope
from tests.support.systems import WINDOWS


def test_an_alias_gives_host_port_user_and_key(host, home, hosts):
    (home.ssh / "id_ed25519").rename(home.ssh / "work key")
    (home.ssh / "more").write_text(f"Host lab\n  HostName 127.0.0.1\n  Port={host.port}\n")
    keys = ["IdentityFile ~/.ssh/absent", 'IdentityFile "~/.ssh/work key"']
    shell = ["RemoteCommand tmux", "RequestTTY force", "UseKeychain yes"]
    home.configure("Include more", "Host lab", f"User {host.user}", *keys, *shell)
    assert len(viewer.open(f"sftp://lab{host.files}/a")) == len(viewer.open("ssh://lab/~/a")) == 3
    with pytest.raises(viewer.ReadError, match=r"no-such-user@127\.0\.0\.1 .* none of your keys"):
        viewer.open("sftp://no-such-user@lab/~/a")


def test_jump_hosts_are_passed_in_turn_and_checked_too(host, home, hosts, tmp_path):
    with hosts.openssh(tmp_path / "1") as first, hosts.openssh(tmp_path / "2") as second:
        for jump in (first, second):
            jump.allow((home.ssh / "id_ed25519.pub").read_text())
        home.trust(first)
        home.configure(
            *("Host gate", f"Port {first.port}"),
            *("Host lab", f"Port {host.port}", f"ProxyJump gate,127.0.0.1:{second.port}"),
            *("Host gate lab", "HostName 127.0.0.1"),
        )
        with pytest.raises(viewer.ReadError, match=rf"{second.port}\) is not a known host"):
            viewer.open("sftp://lab/~/a")
        home.trust(second)
        assert len(viewer.open("sftp://lab/~/a")) == 3
        assert [len(one.sockets) for one in (first, second, host)] == [2, 2, 1]


def test_a_proxy_command_carries_the_connection(host, home):
    options = (
        f"-F {home.ssh}/config -i {home.ssh}/id_ed25519 -oUserKnownHostsFile={home.known_hosts}"
    )
    command = f"ProxyCommand ssh {options} -p %p -W %h:%p 127.0.0.1"
    home.configure("Host lab", "HostName 127.0.0.1", f"Port {host.port}", command)
    assert (len(viewer.open("sftp://lab/~/a")), len(host.sockets)) == (3, 2)


@pytest.mark.parametrize(
    ("line", "said"), [("ProxyJump 127.0.0.1", "in a circle"), ("Port many", "cannot be read")]
)
def test_a_bad_configuration_is_named(host, home, line, said):
    home.configure(line)
    with pytest.raises(viewer.ReadError, match=said):
        viewer.open(f"sftp://127.0.0.1{host.files}/a")


@pytest.mark.parametrize(
    "url", ["sftp:///a", "sftp://127.0.0.1:99999/a", "sftp://127.0.0.1:data/a"]
)
def test_a_bad_address_is_named(url):
    with pytest.raises(viewer.UsageError, match="names no host and port"):
        viewer.open(url)


@pytest.fixture
def locked(host, home, hosts):
    """The only key that the host takes, whose passphrase is "sesame"."""
    (home.ssh / "id_ed25519").unlink()
    host.allow(hosts.new_key(home.ssh / "id_ecdsa", "ecdsa", "sesame"))
    return home.ssh / "id_ecdsa"


@pytest.mark.parametrize("old_format", [False, True])
def test_a_passphrase_is_asked_for_until_it_fits_and_then_kept(
    host, hosts, locked, user, old_format
):
    if old_format:  # which hides the public half too
        hosts.keygen("-pm", "PEM", "-P", "sesame", "-N", "sesame", "-f", locked)
        locked.with_suffix(".pub").unlink()
    user.answers = ["wrong", "sesame"]
    assert len(viewer.open(f"{host.url}/a")) == 3
    assert "does not unlock" in user.asked[1].text
    host.drop()
    assert (len(viewer.open(f"{host.url}/a")), len(user.asked)) == (3, 2)


@pytest.mark.parametrize(("answers", "said"), [([None], "cancelled"), ("abc", "was not unlocked")])
def test_a_key_that_stays_locked_ends_the_login(host, locked, user, answers, said):
    user.answers = list(answers)
    with pytest.raises(viewer.ReadError, match=said):
        viewer.open(f"{host.url}/a")
    assert (user.answers, len(host.sockets)) == ([], 1)


def test_with_nobody_to_ask_a_passphrase_comes_from_the_url(host, locked):
    with pytest.raises(viewer.ReadError, match=r"needs the passphrase of .*id_ecdsa"):
        viewer.open(f"{host.url}/a")
    assert len(viewer.open(host.url.replace("//", f"//{host.user}:sesame@") + "/a")) == 3


def test_a_key_that_the_host_does_not_take_stays_locked(host, home, hosts, user):
    (home.ssh / "id_ed25519").rename(home.ssh / "id_rsa")
    hosts.new_key(home.ssh / "id_ecdsa", "ecdsa", "sesame")
    (home.ssh / "id_ed25519.pub").unlink()
    assert (len(viewer.open(f"{host.url}/a")), user.asked) == (3, [])


@pytest.mark.parametrize("named", [False, True])
def test_the_agent_signs(host, home, monkeypatch, named):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        monkeypatch.setenv("SSH_AUTH_SOCK", address := os.path.join(folder, "agent"))
        with subprocess.Popen(["ssh-agent", "-Da", address], stdout=subprocess.PIPE) as agent:
            try:
                agent.stdout.readline()
                subprocess.run(["ssh-add", "-q", home.ssh / "id_ed25519"], check=True)
                (home.ssh / "id_ed25519").unlink()
                if named:
                    home.configure("IdentitiesOnly yes", "IdentityFile ~/.ssh/id_ed25519.pub")
                assert len(viewer.open(f"{host.url}/a")) == 3
            finally:
                agent.terminate()


def test_an_agent_that_has_gone_is_passed_over(host, home, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", str(home.ssh / "gone"))
    assert len(viewer.open(f"{host.url}/a")) == 3


def test_fsspec_s_settings_and_a_query_work_as_they_did(host, home, monkeypatch):
    from fsspec.config import conf

    key = (home.ssh / "id_ed25519").rename(home.folder / "key")
    monkeypatch.setitem(conf, "sftp", {"port": str(host.port), "key_filename": str(key)})
    assert len(viewer.open(f"sftp://127.0.0.1/{host.files}/a?x=1")) == 3


def test_a_host_without_sftp_is_named(host):
    del host.settings["Subsystem"]
    result = recordscope("check", f"{host.url}/a")
    assert (result.status, "no SFTP service" in result.err, len(host.sockets)) == (2, True, 1)


@pytest.mark.parametrize(
    ("spelled", "meant"),
    [(ENCODED, PASSWORD), *((one, one) for one in ("p@ss:w+rd", "100%", "5%ab", "a/b", "a?b=c"))],
)
def test_a_password_is_decoded(guarded, spelled, meant):
    guarded.password = meant
    assert len(viewer.open(guarded.url(f"ada%40lab:{spelled}", "a"))) == 3
    assert guarded.heard == [("ada@lab", meant)]


@pytest.mark.parametrize("command", ["check", "cat", "stats"])
def test_a_refused_password_is_sent_once_and_said_once(guarded, command):
    result = recordscope(command, *(guarded.url("ada:hunter3", name) for name in ("a", "b*")))
    assert (result.status, guarded.heard) == (2, [("ada", "hunter3")])
    assert (result.err.count("was refused"), len(result.err.splitlines())) == (1, 1)
    assert "hunter" not in result.err + result.out


def test_the_right_password_may_follow_a_wrong_one(guarded):
    with pytest.raises(viewer.ReadError, match="was refused"):
        viewer.open(guarded.url("ada:wrong", "a"))
    assert len(viewer.open(guarded.url(f"ada:{ENCODED}", "a"))) == 3


def test_a_password_that_has_expired_is_not_sent_for_each_read(guarded, shard):
    (guarded.files / "big").write_bytes(shard * 3)
    dataset = viewer.open(guarded.url(f"ada:{ENCODED}", "big"))
    guarded.password = "another"
    guarded.drop()
    for _ in range(3):
        with pytest.raises(viewer.ReadError, match="was refused"):
            len(dataset)
    assert len(guarded.heard) == 2


def test_a_password_and_a_code_are_asked_for(guarded, user):
    guarded.code, user.answers = "123456", [PASSWORD, "123456"]
    assert len(viewer.open(guarded.url("ada", "a"))) == 3
    assert [(one.prompt, one.hidden) for one in user.asked] == [
        ("Password:", True),
        ("Verification code:", False),
    ]


def test_with_nobody_to_ask_the_missing_password_is_named(guarded):
    assert "needs a password" in recordscope("check", guarded.url("ada", "a")).err


def test_workers_share_the_login_and_nothing_keeps_the_password(
    guarded, shard, tmp_path, private_folders
):
    for name in "bc":
        (guarded.files / f"{name}.tfrecord").write_bytes(shard)
    pattern = "[abc].tfrecord" if WINDOWS else "*.tfrecord"  # there this server rejects a star
    url, out = guarded.url(f"ada:{ENCODED}", pattern), tmp_path / "out"
    out.mkdir()
    results = [
        recordscope("check", url, "--deep", "--json", "--report", out / "report.html"),
        recordscope("stats", url, "--json"),
        recordscope("export", url, "-o", out / "all.jsonl"),
        recordscope("check", guarded.url(f"ada:{ENCODED}", "absent"), "--json"),
    ]
    assert [one.status for one in results] == [0, 0, 0, 2]
    assert viewer.workers.pool._idle, "no worker process took part"
    assert guarded.heard == [("ada", PASSWORD)]
    stored = [
        one for folder in (private_folders, out) for one in folder.rglob("*") if one.is_file()
    ]
    assert "hunter" not in f"{results}{[(one, one.read_bytes()) for one in stored]}"
