"""Linear regression with a penalty on the slopes."""

import numpy as np

from streamproc.arrays import Floats


def ridge(table: Floats, wanted: Floats, penalty: float, weights: Floats | float = 1) -> Floats:
    """The slopes. With standardised columns, the penalty counts as so many rows in which all are 0."""
    weighted = table.T * weights
    slopes = np.linalg.solve(weighted @ table + penalty * np.eye(table.shape[1]), weighted @ wanted)
    return slopes.astype(np.float64)
