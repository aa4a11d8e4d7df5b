"""Shuffles of a noise that keep its linear relation to the features, for a test that is conditional on X."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orth, polar
from sklearn.preprocessing import StandardScaler

Floats = NDArray[np.float64]
Shuffle = Callable[[np.random.Generator, Floats], Floats]

_ROUNDING = 1e-6  # as a share of a column's spread; a copy in float32 is still a copy


class Residuals:
    """What is left of the noise after a least-squares regression on X.

    The regression uses all rows. Out-of-fold residuals also hold the error of each fold's coefficients, so
    their shuffles are noisier than the noise: with 50 rows and 20 features, a jittered copy then beats them
    in a fifth of the draws.
    """

    def __init__(self, x: Floats, noise: Floats) -> None:
        self.noise = noise
        self.basis_of_x = orth(np.column_stack([np.ones(len(x)), StandardScaler().fit_transform(x)]))
        scaler = StandardScaler()
        residuals = self._unexplained(scaler.fit_transform(noise))
        rounding = _ROUNDING * np.sqrt(len(x))
        # residuals = directions @ loadings, with orthonormal directions.
        directions, lengths, _ = np.linalg.svd(residuals, full_matrices=False)
        self.directions = directions[:, lengths > rounding]
        self.loadings = self.directions.T @ residuals * scaler.scale_
        # A copy stays an exact copy, so that a tree sees the same ties in it after every shuffle.
        self.loadings[:, np.linalg.norm(residuals, axis=0) <= rounding] = 0

    @property
    def are_zero(self) -> bool:
        return not self.loadings.any()

    def shuffled_noise(
        self, rng: np.random.Generator, shuffle: Shuffle = np.random.Generator.permutation
    ) -> Floats:
        """The noise with its residuals in another order, and the same means and covariances, also with X.

        Real residuals are orthogonal to X, so the shuffled ones are made so too, and regain their size.
        """
        directions, _ = polar(self._unexplained(shuffle(rng, self.directions)))
        return np.asarray(self.noise + (directions - self.directions) @ self.loadings)

    def _unexplained(self, columns: Floats) -> Floats:
        return np.asarray(columns - self.basis_of_x @ (self.basis_of_x.T @ columns))
