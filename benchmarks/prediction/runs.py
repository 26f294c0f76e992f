"""One fit of the prediction benchmark, and its scores."""

import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from askwise.metrics import accuracy, calibration_error, log_loss
from benchmarks.data import Dataset, load, split
from benchmarks.prediction.cases import HIDERS, TESTS
from benchmarks.prediction.models import MODELS

MAX_ROWS, TEST_SHARE = 3000, 0.3
LEAST_PROBABILITY = 1e-4  # a forest gives exact zeros, whose log loss is infinite


def measure(folder: Path, model_name: str, name: str, training: str, seed: int) -> dict[str, Any]:
    """Fit one model once, and score it on each test case that goes with its training gaps."""
    data = load(folder, name)
    train, test = split(data.y, seed, TEST_SHARE, MAX_ROWS)
    model = MODELS[model_name](data.layout, seed)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        X = hidden(data, training, seed)[train]
        start = time.process_time()
        model.fit(X, data.y[train])
        result: dict[str, Any] = {"seconds": time.process_time() - start}
        for case in TESTS[training]:
            X = hidden(data, case, seed)[test]
            result[case] = _score(model, X, data.y[test], data.n_classes)
    return result


def hidden(data: Dataset, case: str, seed: int) -> np.ndarray:
    return HIDERS[case](data.X, np.random.default_rng([seed, list(HIDERS).index(case)]))


def _score(model: Any, X: np.ndarray, y: np.ndarray, n_classes: int) -> dict[str, float]:
    if not hasattr(model, "predict_proba"):
        return {"error": np.mean(model.predict(X) != y), "log loss": np.nan, "calibration": np.nan}
    probabilities = np.zeros((len(y), n_classes))  # training may never have seen a tiny class
    probabilities[:, model.classes_] = model.predict_proba(X)
    return {
        "error": 1 - accuracy(y, probabilities),
        "log loss": log_loss(y, np.maximum(probabilities, LEAST_PROBABILITY)),
        "calibration": calibration_error(y, probabilities),
    }
