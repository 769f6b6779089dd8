"""What was saved through a plugin does not outlive that plugin's code."""

import sys

from tests.support import recordscope, write_tfrecord
from viewer.core.plugins import registry

CODE = """
import numpy as np

class Lengths(Payload):
    def score(self, samples):
        return 1

    def decode(self, payload):
        return {"n": np.array([len(payload)])}
"""


def test_a_query_follows_a_plugin_that_was_edited(install, tmp_path):
    install(CODE, payloads="Lengths")
    path = write_tfrecord(tmp_path / "a.tfrecord", [b"\xff" * 300, b"\xff" * 400])
    query = ("sql", "SELECT max(n) AS most FROM records", path)
    assert recordscope(*query).json == {"most": 400}
    (module,) = (tmp_path / "site").glob("*.py")
    module.write_text(module.read_text().replace("len(payload)", "2 * len(payload)"))
    del sys.modules[module.stem]
    registry._loaded.clear()
    assert recordscope(*query).json == {"most": 800}
