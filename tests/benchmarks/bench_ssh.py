"""Reading from OpenSSH's server, 50 ms away, against its own `sftp` program."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.benchmarks.files import write_repeated
from tests.benchmarks.harness import Row, at_most, best_of_each, duration, generated, in_child
from tests.storage.remote.latency import delayed
from tests.storage.remote.ssh import hosts
from tests.support import example, tfrecord
from tests.support.images import jpeg

ROUND_TRIP = 0.05
LONG_TRIP = 1.0  # round trips are counted by what this adds, which the time to draw cannot blur
RECORDS, SHARDS = 2000, 8


def pictures():
    """Ten records of about 100 KB."""
    noise = np.random.default_rng(0).integers(0, 256, (10, 400, 400, 3), np.uint8)
    for label, pixels in enumerate(noise):
        yield example({"image": jpeg(pixels, quality=75), "label": label})


def write(folder):
    block = tfrecord(pictures())
    (folder / "shards").mkdir(parents=True)
    write_repeated(folder / "one.tfrecord", block, RECORDS // 10)
    for number in range(SHARDS):
        name = f"shards/train-{number:05}-of-{SHARDS:05}.tfrecord"
        write_repeated(folder / name, block, RECORDS // 10 // SHARDS)


def first_picture(url):
    """Seconds from the host's yes to the login until the preview has painted a picture."""
    from PySide6.QtWidgets import QApplication

    from tests.support.window import settle, wait_until
    from viewer.cli.arguments import parse_window_arguments
    from viewer.storage.remote.ssh.credentials import SshCredentials
    from viewer.ui.app.launch import first_window

    times = []
    SshCredentials.auth_completed = lambda _: times.append(time.perf_counter())

    def observe():
        if canvas := getattr(window.preview.view, "canvas", None):
            paint = canvas.paintEvent
            canvas.paintEvent = lambda event: (paint(event), times.append(time.perf_counter()))

    _application = QApplication([])
    window = first_window(parse_window_arguments([]))
    settle(window)
    window.preview.shown.connect(observe)
    window.opener.open_paths([url])
    wait_until(lambda: len(times) > 1)
    window.close()
    return times[1] - times[0]


def verify(port, path):
    """Both log in each time."""
    import viewer
    from viewer.storage.remote.ssh import connections
    from viewer.storage.remote.waiting import on_loop

    def ours():
        with viewer.open(f"sftp://127.0.0.1:{port}/~/{path}") as dataset:
            assert (dataset.findings(), len(dataset)) == ([], RECORDS)
        on_loop(connections._sessions.popitem()[1].close())

    def download():
        ssh = Path(os.environ["HOME"], ".ssh")  # OpenSSH does not go by HOME
        options = ["-F", ssh / "config", "-i", ssh / "id_ed25519", "-P", str(port)]
        options += ["-oIdentitiesOnly=yes", f"-oUserKnownHostsFile={ssh / 'known_hosts'}"]
        with tempfile.TemporaryDirectory() as folder:
            command = ["sftp", "-qr", *options, f"127.0.0.1:{path}", folder]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    return best_of_each(ours, download, repeat=2)


def run():
    if not hosts.SSHD:
        yield Row("SSH", "runs", hosts.NO_SSHD, skipped=True)
        return
    data = generated("ssh", write)
    with (
        tempfile.TemporaryDirectory() as folder,
        hosts.openssh(Path(folder, "host")) as host,
        delayed(host.port, ROUND_TRIP) as proxy,
        delayed(host.port, LONG_TRIP) as distant,
    ):
        home = hosts.Home(Path(folder, "home"), host.port)
        host.allow(hosts.new_key(home.ssh / "id_ed25519"))
        home.trust(host, distant.port)
        home.trust(host, proxy.port)
        for path, what in {"one.tfrecord": "a file", "shards": f"{SHARDS} shards"}.items():
            (host.files / path).symlink_to(data / path)
            near, far = (
                in_child(first_picture, f"sftp://127.0.0.1:{port}/~/{path}", env=home.env)[0]
                for port in (proxy.port, distant.port)
            )
            trips = (far - near) / (LONG_TRIP - ROUND_TRIP)
            yield Row(
                f"the first picture of {what} over SSH",
                "at most 10 round trips after the login",
                f"{trips:.1f} round trips; {duration(near)} with the drawing, 50 ms away",
                trips <= 10,
            )
            times, peak = in_child(verify, proxy.port, path, env=home.env)
            yield at_most(f"verify 190 MB in {what} over SSH", 1.5, "sftp's download", *times, peak)
