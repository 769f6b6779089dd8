import base64
import io
import shlex
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from tests.support import recordscope, write_tfrecord
from tests.support.scenes import BLUE, scene
from tests.support.systems import WINDOWS

HOSTILE = '<script>alert("x")</script>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.texts, self.sources, self.tags = [], [], set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        if data.strip():
            self.texts.append((self.lasttag, data))

    def of(self, tag):
        return [text for name, text in self.texts if name == tag]


@pytest.fixture
def data(tmp_path):
    records = [scene(n, **{HOSTILE: float("nan") if n == 2 else 1.0}) for n in (0, 1, 2, 3, 0, 9)]
    name = "a &lt;.tfrecord" if WINDOWS else "it's <b>.tfrecord"  # no name has a tag there
    return write_tfrecord(tmp_path / name, records, damaged=[3])


def test_findings_have_thumbnails_and_commands_and_text_stays_text(data, tmp_path):
    recordscope("check", data, "--deep", "--report", tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert not page.tags & {"script", "a", "link"}
    assert any(HOSTILE in text for text in page.of("p"))
    commands = [shlex.split(text) for text in page.of("code")]
    assert commands[1:] == [["recordscope", str(data), "--record", n] for n in ("3", "2")]
    (source,) = page.sources  # the damaged record has none
    picture = np.array(Image.open(io.BytesIO(base64.b64decode(source.partition("base64,")[2]))))
    assert np.abs(picture[48, 144, :3] - np.array(BLUE)).max() < 10
    assert "Audit" not in page.of("h2")


def test_the_audit_adds_its_lines_and_groups(data, tmp_path):
    recordscope("audit", data, "--report", tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert page.of("h2") == ["Findings", "Audit", "What was checked"]
    assert any(text.startswith("Duplicates") for text in page.of("h3"))
    assert {"Record 0", "Record 4"} <= set(page.of("b"))


def test_nothing_is_replaced_unasked_and_a_source_never(data, tmp_path):
    old, stored = tmp_path / "r.html", data.read_bytes()
    old.write_text("mine")
    recordscope("check", data, "--report", old)
    recordscope("check", data, "--report", data, "--force")
    assert (old.read_text(), data.read_bytes()) == ("mine", stored)
    recordscope("check", data, "--report", old, "--force")
    assert "1 error" in Page(old).of("p")[0]
