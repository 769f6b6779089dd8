import random
import re

import pytest

from tests.support.kernels import Twins, interpreted
from viewer.core.errors import DecodeError
from viewer.formats.common import index_text

PIECES = [b"0", b"42", b"-7", b"9" * 18, b"9" * 20, b"1.5", b"-", b"x", b" ", b"\t", b"\n", b"\r\n"]
NUMBER = rb"(-?[0-9]{1,18})"


def test_both_forms_of_the_kernel_read_what_a_regular_expression_does(monkeypatch):
    monkeypatch.setattr(
        index_text, "kernel", Twins(index_text.kernel, interpreted(index_text.kernel))
    )
    chance, read = random.Random(0), 0
    for _ in range(3000):
        data = b" ".join(chance.choices(PIECES, [9, 9, 3, 1, 1, 1, 1, 1, 2, 2, 4, 4], k=5))
        lines = [line for line in data.splitlines() if line.strip()]
        found = [re.fullmatch(rb"\s*%b\s+%b(\s.*)?" % (NUMBER, NUMBER), line) for line in lines]
        if all(found):
            pairs = zip(*index_text.parse_pairs(data), strict=True)
            assert list(pairs) == [(int(match[1]), int(match[2])) for match in found]
            read += 1
        else:
            with pytest.raises(DecodeError, match="not two integers"):
                index_text.parse_pairs(data)
    assert read > 500
