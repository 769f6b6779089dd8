"""Reading over HTTP on loopback, against one plain download of the same file."""

import random
import urllib.request

from tests.benchmarks.harness import Row, best_of_each, duration, in_child
from tests.storage.remote.servers import WebServer, serving
from tests.support import tfrecord

RECORDS = 4000


def first_record(url):
    import viewer

    return viewer.open(url)[0].status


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
    with serving(WebServer()) as web:
        web.files["a"] = tfrecord([random.Random(0).randbytes(100_000)]) * RECORDS
        url = f"{web.url}/a"
        _, peak = in_child(first_record, url, env={"no_proxy": "*"})
        fetched = f"{web.sent / 1e6:.1f} MB in {len(web.requests)} requests"
        yield Row("the first record of a remote 400 MB", "its first ranges", fetched, None, peak)
        (ours, download), peak = in_child(measure, url, env={"no_proxy": "*"})
        measured = f"{ours / download:.1f}× ({duration(ours)} against {duration(download)})"
        yield Row("verify a remote 400 MB", "against a download on loopback", measured, None, peak)
