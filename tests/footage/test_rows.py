import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from skaldkit.footage.rows import Rows, unit, widened


def test_widening_is_exact_for_every_finite_half():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    assert widened(halves).tobytes() == halves.astype(np.float32).tobytes()


@pytest.mark.parametrize("count", [0, 1, 513, 70_001])
def test_rows_read_as_their_unit_vectors_do(count):
    halves, vectors = np.split(
        np.random.default_rng(0).standard_normal((count + 3, 8)).astype(np.float16), [count]
    )
    rows, expected, vectors = Rows(halves), unit(halves.astype(np.float32)), vectors.astype(np.float32)
    assert np.allclose(rows[::-2], expected[::-2])
    assert np.allclose(rows.products(vectors), vectors @ expected.T, atol=1e-5)


@given(data=st.data())
def test_a_table_of_some_shots_is_those_rows_of_the_whole(sample_library, data):
    rows = np.array(data.draw(st.lists(st.integers(0, len(sample_library) - 1))), int)
    pd.testing.assert_frame_equal(sample_library.contents.table(rows), sample_library.shots.iloc[rows])
