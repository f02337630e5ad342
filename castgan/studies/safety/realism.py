"""How much closer suppression brings real casts to real cast-free images, in ResNet-50's features."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from castgan.imaging.geometry import shrunk
from castgan.inference.suppressor import Suppressor
from castgan.manifests.rows import read_greys, read_row
from castgan.manifests.sampling import matching_weights
from castgan.scoring.perceptual import ResNetFeatures
from castgan.scoring.statistics import FEWEST_PATIENTS, bootstrap_variance, patient_resamples, t_interval
from castgan.studies.safety.drawings import STUDY_SIDE_PX


class FeatureDistance:
    """The distance between the mean features of one source's casts and of its cast-free images, in the casts' mix."""

    def __init__(self, table: pd.DataFrame, features: ResNetFeatures) -> None:
        self.table, self.features = table, features
        self.is_cast = (table["cast"] == "1").to_numpy()
        self.weights = np.ones(len(table))
        self.weights[~self.is_cast] = matching_weights(
            table[~self.is_cast], table[self.is_cast], self.weights[self.is_cast]
        )
        self.before = np.array([features(read_greys(row, STUDY_SIDE_PX)[0]) for row in table.to_dict("records")])

    def closed_by(self, suppressor: Suppressor) -> dict[str, Any]:
        casts, after = self.table[self.is_cast].to_dict("records"), self.before.copy()
        after[self.is_cast] = [
            self.features(shrunk(suppressor.without_cast(read_row(row)[0]), STUDY_SIDE_PX)) for row in casts
        ]
        closed, patients = partial(self._share_closed, after), self.table["patient"]
        replicates = [closed(rows) for rows in patient_resamples(patients) if len(set(self.is_cast[rows])) == 2]
        sizes = {"n": len(casts), "cast_free": len(patients) - len(casts), "patients": patients.nunique()}
        fewest = min(patients[group].nunique() for group in (self.is_cast, ~self.is_cast))
        value = closed(np.arange(len(patients)))
        spread = self._squared_distance_less_noise(self.before)
        denoised = 1 - (self._squared_distance_less_noise(after) / spread) ** 0.5 if spread else None
        ci = None
        if fewest >= FEWEST_PATIENTS:
            ci = t_interval(value, bootstrap_variance(np.array(replicates), fewest), fewest - 1)
        return {
            "value": value,
            "without_sampling_noise": denoised,
            "ci": ci,
        } | sizes

    def _share_closed(self, after: np.ndarray, rows: np.ndarray) -> float:
        weights = self.weights * np.bincount(rows, minlength=len(self.weights))
        contrast = weights * np.where(self.is_cast, 1 / weights[self.is_cast].sum(), -1 / weights[~self.is_cast].sum())
        return float(1 - np.linalg.norm(contrast @ after) / np.linalg.norm(contrast @ self.before))

    def _squared_distance_less_noise(self, features: np.ndarray) -> float:
        """Two small samples of one population are some way apart too, which hides part of any improvement."""
        means, noise = [], 0.0
        for group in (self.is_cast, ~self.is_cast):
            shares = self.weights[group] / self.weights[group].sum()
            means.append(shares @ features[group])
            noise += shares**2 @ np.square(features[group] - means[-1]).sum(axis=1) / max(1 - shares @ shares, 1e-9)
        return max(float(np.square(means[0] - means[1]).sum() - noise), 0)
