import logging
import os
import random
import uuid

import pytest

from tests.storage.remote.servers import FlakyS3, WebServer, serving
from tests.support import example, tfrecord

SECRET = "not-a-real-secret"


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """No proxy, profile or metadata service of the machine takes part, and retries do not wait."""
    remote = pytest.importorskip("viewer.storage.remote.storage")
    for name in list(os.environ):
        if name.startswith(("AWS_", "FSSPEC_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "NETRC"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr(remote, "PAUSES", (0, 0, 0))


@pytest.fixture(scope="session")
def shard():
    """About 3 MB: 300 Examples, whose `number` counts from 0."""
    chance = random.Random(0)
    return tfrecord(example({"number": n, "blob": chance.randbytes(10_000)}) for n in range(300))


@pytest.fixture
def web():
    with serving(WebServer()) as server:
        yield server
        server.released.set()


@pytest.fixture(scope="module")
def s3_server():
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with serving(make_server("127.0.0.1", 0, FlakyS3(), threaded=True)) as server:
        yield server


class Bucket:
    def __init__(self, server):
        import boto3

        self.server, self.name = server.app, uuid.uuid4().hex
        self.url = f"s3://{self.name}"
        self._client = boto3.Session().client("s3", endpoint_url=os.environ["AWS_ENDPOINT_URL"])
        self._client.create_bucket(Bucket=self.name)

    def put(self, key, data, **options):
        self._client.put_object(Bucket=self.name, Key=key, Body=data, **options)
        return f"{self.url}/{key}"


@pytest.fixture
def bucket(s3_server, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{s3_server.server_port}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    s3_server.app.cuts = 0
    return Bucket(s3_server)
