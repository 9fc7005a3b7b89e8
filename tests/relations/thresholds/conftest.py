import numpy as np
import pytest


@pytest.fixture(autouse=True)
def as_in_the_search():
    """The search runs its detectors with NumPy's warnings off, and many of these tests call a detector directly."""
    with np.errstate(all="ignore"):
        yield
