import ml_dtypes
import numpy as np
import pytest


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, np.float32])
def test_a_guessed_type_is_noted(show, dtype):
    driver = show(np.ones((4, 6), dtype))
    for whole in (True, False):
        driver.choose("array", whole)
        assert ("bfloat16, which is a guess" in driver.notes) == (dtype is ml_dtypes.bfloat16)
