import os
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.storage.remote.servers import serving
from tests.support import recordscope


@pytest.fixture(scope="session")
def written_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written") / "demo"
    assert recordscope("write-demo", folder).status == 0
    return folder


@pytest.fixture
def desk(written_demo, tmp_path, monkeypatch):
    """The reader's working folder, with the demo in it."""
    shutil.copytree(written_demo, tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def demo_server(written_demo, monkeypatch):
    """What `python -m http.server` runs, on a free port."""
    for name in [one for one in os.environ if one.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    handler = partial(_Quiet, directory=written_demo)
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), handler)) as server:
        yield f"http://127.0.0.1:{server.server_port}"
