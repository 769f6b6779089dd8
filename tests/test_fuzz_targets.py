"""Replays the fuzzer's seeds, and every input that once made a target fail."""

from pathlib import Path

import pytest

from tests.fuzz import seeds
from tests.fuzz.targets import TARGETS

CRASHES = Path(seeds.__file__).with_name("crashes")


@pytest.mark.parametrize("name", TARGETS)
def test_known_inputs_meet_the_targets_own_assertions(name):
    crashes = [path.read_bytes() for path in sorted(CRASHES.glob(f"{name}-*"))]
    for data in [*getattr(seeds, name)(), *crashes]:
        TARGETS[name](data)
