"""Runs a kernel's compiled and interpreted forms side by side."""

from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import numpy as np


def load(path):
    """A module from a source or an extension, whatever else goes by its name."""
    spec = spec_from_file_location(Path(path).name.partition(".")[0], path)
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


def interpreted(kernel):
    name = kernel.__name__.rpartition(".")[2]
    return load(Path(kernel.__file__).with_name(f"{name}.py"))


class Twins:
    """Stands in for a kernel, and asserts that both forms return and write the same.

    The compiled one gets copies of the buffers, of their exact sizes, so that a sanitizer sees
    any access past their ends.
    """

    def __init__(self, compiled, source):
        self._compiled, self._source = compiled, source
        self.calls = 0

    def __getattr__(self, name):
        function = getattr(self._source, name)
        if not callable(function):
            return function

        def both(*arguments):
            copies = [np.array(one).data if type(one) is memoryview else one for one in arguments]
            answer = getattr(self._compiled, name)(*copies)
            assert function(*arguments) == answer, name
            for one, copy in zip(arguments, copies, strict=True):
                assert one is copy or one.tobytes() == copy.tobytes(), name
            self.calls += 1
            return answer

        return both
