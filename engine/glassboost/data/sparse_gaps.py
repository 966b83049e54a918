"""A sparse matrix whose absent entries are missing values, as they are to XGBoost. This imports SciPy."""

from typing import Any

import numpy as np

from glassboost.extras import optional_imports

with optional_imports():
    from scipy.sparse import csr_matrix


class MatrixWithGaps(csr_matrix):
    """A CSR matrix in which an absent entry is NaN. Slices and copies of it are of this class too."""

    absent = np.nan

    def toarray(self, order: Any = None, out: Any = None) -> np.ndarray:
        is_stored = csr_matrix((np.ones(len(self.data), bool), self.indices, self.indptr), self.shape)
        return np.where(is_stored.toarray(), super().toarray(), np.nan)
