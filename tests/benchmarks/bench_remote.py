"""Reading over HTTP from a server on loopback that is made 50 ms away."""

import os
import random
import subprocess
import sys
import tempfile
import urllib.request

from tests.benchmarks.harness import ROOT, Row, at_most, best_of_each, in_child
from tests.storage.remote.latency import delayed
from tests.storage.remote.servers import WebServer, serving
from tests.support import example, jpeg, picture, tfrecord

RECORDS = 4000
DIRECT = {"no_proxy": "*"}


def first_record(url):
    import viewer

    return viewer.open(url)[0].status


def first_picture(url):
    """Launch the window, and leave the moment it paints a picture."""
    from viewer.__main__ import main
    from viewer.ui.widgets.canvas import Canvas

    Canvas.paintEvent = lambda canvas, event: canvas.picture and os._exit(0)
    sys.argv[1:] = [url]
    main()


def round_trips_to_a_picture(proxy, url):
    script = f"from {__name__} import first_picture; first_picture({url!r})"
    with tempfile.TemporaryDirectory() as home:
        fresh = dict.fromkeys(("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), home)
        env = os.environ | DIRECT | fresh | {"QT_QPA_PLATFORM": "offscreen"}
        proxy.round_trips = 0
        subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=env, check=True, timeout=120)
    return proxy.round_trips


def measure(url):
    import viewer

    def ours():
        assert len(viewer.open(url)) == RECORDS

    def download():
        with urllib.request.urlopen(url) as response:
            while response.read(1 << 20):
                pass

    return best_of_each(ours, download, repeat=3)


def run():
    record = example(
        {"image": jpeg(picture(256, 256)), "label": 1, "rest": random.Random(0).randbytes(90_000)}
    )
    one = tfrecord([record])
    with serving(WebServer()) as web, delayed(web.server_port) as proxy:
        web.files["a.tfrecord"] = data = one * RECORDS
        web.files |= dict.fromkeys((f"d/train-{n:05}-of-00016" for n in range(16)), data)
        site, size = f"http://127.0.0.1:{proxy.port}", f"{len(data) / 1e6:.0f} MB"
        url = f"{site}/a.tfrecord"

        _, peak = in_child(first_record, url, env=DIRECT)
        fetched = f"{web.sent / 1e6:.1f} MB in {len(web.requests)} requests"
        yield Row(f"the first record of a remote {size}", "its first ranges", fetched, None, peak)
        for what, where in (("a file", url), ("a folder of 16 shards", f"{site}/d/")):
            count = round_trips_to_a_picture(proxy, where)
            work = f"the first picture of {what} over HTTP"
            yield Row(work, "within 10 round trips", f"{count} round trips", count <= 10)
        for rate, link in ((None, "unlimited"), (125e6, "1 Gbit/s")):
            proxy.rate = rate
            (ours, download), peak = in_child(measure, url, env=DIRECT)
            work = f"verify {size} over HTTP, 50 ms away, {link}"
            yield at_most(work, 1.5, "a download", ours, download, peak)
