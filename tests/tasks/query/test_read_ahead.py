import random
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest

from viewer.core.errors import ReadError
from viewer.tasks.query.read_ahead import read_ahead


def blocks(sizes, read):
    for number, size in enumerate(sizes):
        if size is None:
            raise ReadError("gone")
        read.append(number)
        yield SimpleNamespace(payload_sizes=lambda size=size: np.array([size])), number


def uneven(pick):
    time.sleep(random.Random(pick[1]).random() / 1000)
    return pick[1]


def test_results_keep_their_order_up_to_a_failure():
    results = []
    with pytest.raises(ReadError, match="gone"):
        results.extend(one for one in read_ahead(blocks([1] * 100 + [None], []), uneven))
    assert results == list(range(100))


def test_large_blocks_are_not_read_ahead():
    read = []
    for number in read_ahead(blocks([1 << 30] * 5, read), uneven):
        assert read[-1] == number


def test_a_pass_that_is_left_ends_its_threads():
    before, read = threading.active_count(), []
    results = read_ahead(blocks([1] * 1000, read), uneven)
    assert [next(results) for _ in range(3)] == [0, 1, 2]
    results.close()
    assert threading.active_count() <= before and len(read) < 20
