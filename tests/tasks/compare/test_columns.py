import numpy as np
import pytest

from viewer.core.errors import UsageError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING
from viewer.tasks.compare.columns import colouring, confusion_counts


@pytest.fixture
def dataset(tmp_path):
    numbers = np.arange(3000)
    np.savez(tmp_path / "a.npz", label=numbers % 30, age=numbers % 30, id=numbers)
    return ShardSet([tmp_path / "a.npz"])


def test_labels_get_a_colour_each_and_other_numbers_a_scale(dataset):
    labels, ages = (colouring(dataset, name, EVERYTHING) for name in ('"label"', '"age"'))
    assert (labels.classes, labels.span, labels.tones[31]) == (list(range(30)), None, 1)
    assert (ages.span, ages.tones[[0, 29]].tolist()) == ((0, 29), [0, 255])
    assert colouring(dataset, "nullif(age > 3, true)", EVERYTHING).tones[3:5].tolist() == [0, -1]


def test_a_column_of_ids_makes_no_confusion_matrix(dataset):
    with pytest.raises(UsageError, match="id has too many different values"):
        confusion_counts(dataset, "label", "id", EVERYTHING)
