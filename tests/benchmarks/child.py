"""The other end of harness.in_child."""

import json
import sys
from importlib import import_module
from pathlib import Path

from tests.benchmarks.harness import peak_memory

if __name__ == "__main__":
    module, name, arguments, answer = json.loads(sys.argv[1])
    result = getattr(import_module(module), name)(*arguments)
    Path(answer).write_text(json.dumps([result, peak_memory()]))
