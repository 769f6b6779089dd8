import os
import subprocess
import sys

import pytest

import viewer
from tests.support import recordscope


def refusal(url):
    result = recordscope("check", url)
    assert (result.status, "check the connection" in result.err) == (2, False)
    return result.err


def no_login_was_tried(host):
    return "Accepted" not in (host.folder / "log").read_text()


def test_an_unknown_host_is_refused_if_nobody_can_be_asked(stranger, home, hosts):
    said = refusal(f"{stranger.url}/a")
    assert "is not a known host, and nobody can be asked" in said
    assert hosts.keygen("-lf", stranger.folder / "key.pub").split()[1] in said
    assert (len(stranger.sockets), home.known_hosts.exists()) == (1, False)
    assert no_login_was_tried(stranger)


@pytest.mark.parametrize("hashed", ["yes", "no"])
def test_a_trusted_key_is_added_as_openssh_reads_it(stranger, home, hosts, user, hashed):
    home.configure(f"HashKnownHosts {hashed}")
    home.known_hosts.write_text(before := f"other.test {stranger.key}")  # with no line end
    user.answers = [""]
    assert len(viewer.open(f"{stranger.url}/a")) == 3
    assert stranger.key in hosts.keygen(
        "-F", f"[127.0.0.1]:{stranger.port}", "-f", home.known_hosts
    )
    first, added = home.known_hosts.read_text().splitlines()
    assert (first, added.startswith("|1|")) == (before, hashed == "yes")


def test_a_no_is_asked_for_once_and_nothing_is_stored(stranger, home, user):
    user.answers = [None]
    assert "You did not trust" in refusal(f"{stranger.url}/*")
    assert (len(user.asked), home.known_hosts.exists()) == (1, False)


@pytest.mark.parametrize(("typed", "status"), [("yes", 0), ("", 2)])
def test_a_terminal_is_asked(stranger, home, typed, status):
    ours, theirs = os.openpty()
    os.write(ours, f"{typed}\n".encode())
    command = [sys.executable, "-m", "viewer", "check", f"{stranger.url}/a"]
    done = subprocess.run(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, timeout=120)
    os.close(theirs)
    shown = b""
    while b"Trust and Connect? (yes/no)" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    assert (done.returncode, home.known_hosts.exists()) == (status, status == 0)
    assert b"SHA256:" in shown


def test_a_hashed_entry_is_found_among_broken_lines(host, home, hosts):
    hosts.keygen("-Hf", home.known_hosts)
    entry = home.known_hosts.read_bytes().replace(b"\n", b"\r\n")
    home.known_hosts.write_bytes(b"broken\n# caf\xe9\n|1|x y z\n\n" + entry)
    assert len(viewer.open(f"{host.url}/a")) == 3


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
@pytest.mark.parametrize("strict", ["ask", "no"])
def test_a_changed_key_is_refused_without_a_question(stranger, home, hosts, user, kind, strict):
    home.configure(f"StrictHostKeyChecking {strict}")
    name = f"[127.0.0.1]:{stranger.port}"
    home.known_hosts.write_text(f"{name} {hosts.new_key(home.ssh / 'old', kind)}\n")
    hosts.keygen("-Hf", home.known_hosts)
    before, said = home.known_hosts.read_text(), refusal(f"{stranger.url}/a")
    assert "has changed" in said
    assert f'ssh-keygen -R "{name}"' in said
    assert (user.asked, home.known_hosts.read_text()) == ([], before)
    assert no_login_was_tried(stranger)


def test_the_known_one_of_a_host_s_keys_is_chosen(stranger, home, hosts):
    stranger.key = hosts.new_key(stranger.folder / "rsa", "rsa")
    stranger.settings["hostkey"] = stranger.folder / "rsa"  # besides its first
    home.trust(stranger)
    assert len(viewer.open(f"{stranger.url}/a")) == 3


def test_a_revoked_key_is_refused(host, home):
    home.known_hosts.write_text(home.known_hosts.read_text() + f"@revoked * {host.key}\n")
    assert "revoked" in refusal(f"{host.url}/a")


@pytest.mark.parametrize("signed_for", ["127.0.0.1", "other.test"])
def test_an_authority_vouches_for_the_host_that_it_named(stranger, home, hosts, signed_for):
    home.known_hosts.write_text(f"@cert-authority * {hosts.new_key(home.ssh / 'ca')}\n")
    hosts.keygen("-s", home.ssh / "ca", "-hIx", "-n", signed_for, stranger.folder / "key.pub")
    stranger.settings["HostCertificate"] = stranger.folder / "key-cert.pub"
    assert recordscope("check", f"{stranger.url}/a").status == 2 * (signed_for != "127.0.0.1")


def test_the_configuration_decides_about_new_hosts(stranger, home, user):
    home.configure("StrictHostKeyChecking yes")
    assert "StrictHostKeyChecking is on" in refusal(f"{stranger.url}/a")
    home.configure("StrictHostKeyChecking accept-new", "UserKnownHostsFile ~/.ssh/mine")
    assert (len(viewer.open(f"{stranger.url}/a")), user.asked) == (3, [])
    assert stranger.key in (home.ssh / "mine").read_text()
