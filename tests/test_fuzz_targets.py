"""Replays the fuzzer's seeds, and the inputs that were kept."""

from pathlib import Path

import pytest

from tests.fuzz import seeds
from tests.fuzz.targets import TARGETS

KEPT = sorted(Path(seeds.__file__).with_name("inputs").iterdir())


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_meet_the_targets_own_assertions(name):
    inputs = list(getattr(seeds, name)())
    assert inputs
    for data in inputs:
        TARGETS[name](data)


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.name)
def test_kept_inputs_meet_the_targets_own_assertions(path):
    TARGETS[path.name.partition("-")[0]](path.read_bytes())


def test_every_target_has_a_kept_input():
    assert {path.name.partition("-")[0] for path in KEPT} == set(TARGETS)
