"""Gaussian members: one mean per class and one shared covariance (linear discriminants)."""

import numpy as np

from askwise.models.learnpp.batches import Batch, inverse_chances
from askwise.models.learnpp.layered import BuiltIn, Layers
from askwise.models.learnpp.scores import reduced

RIDGE = 1e-4  # added to each variance, so that constant and duplicated columns do no harm
_TINY = 1e-9


class Gaussian(BuiltIn):
    def train(self, batch: Batch) -> Layers:
        weight = inverse_chances(batch.y, batch.weight, batch.offset)
        weight = (weight / weight.sum(axis=1, keepdims=True)).astype(np.float32)[:, None]
        features, indicators = batch.inputs[:, 1:], batch.indicators
        by_class = indicators * weight
        shares = by_class.sum(axis=2, keepdims=True) + _TINY
        means = by_class @ features.mT / shares
        spread = (features - means.mT @ indicators) * np.sqrt(weight)
        covariance = spread @ spread.mT + RIDGE * np.eye(features.shape[1])
        slopes = np.linalg.solve(covariance, means.mT).mT
        intercepts = np.log(shares) - np.vecdot(slopes, means)[..., None] / 2
        return [reduced(np.concatenate([intercepts, slopes], axis=2)).astype(np.float32)]
