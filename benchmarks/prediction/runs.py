"""One fit of the prediction benchmarks, and its scores."""

import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import askwise
from askwise.metrics import accuracy, calibration_error, log_loss
from benchmarks.data import Dataset, load, split
from benchmarks.prediction.cases import HIDERS, TESTS
from benchmarks.prediction.peers import CLASSIFIERS, REGRESSORS

MAX_ROWS, TEST_SHARE = 3000, 0.3
LEAST_PROBABILITY = 1e-4  # a forest gives exact zeros, whose log loss is infinite
OURS, LEARNPP = "askwise", "Learn++.MF"
EFFORTS = {OURS: 1.0} | {f"effort {effort:g}": effort for effort in (0.1, 0.3)}


def measure(
    folder: Path, model_name: str, name: str, n_rows: int, training: str, seed: int
) -> dict[str, Any]:
    """Fit one model on a split of `n_rows` rows, and score it on each test case of its gaps."""
    data = load(folder, name)
    train, test = split(data.y, seed, TEST_SHARE, n_rows)
    model = build(model_name, data, seed)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        X = hidden(data, training, seed)[train]
        start = time.process_time()
        model = model.fit(X, data.y[train])
        result: dict[str, Any] = {"seconds": time.process_time() - start}
        for case in TESTS[training] if n_rows <= MAX_ROWS else ["0%", "30%"]:
            result[case] = score(model, hidden(data, case, seed)[test], data.y[test], data)
    return result


def build(model_name: str, data: Dataset, seed: int) -> Any:
    """An unfitted model for the data set's value matrix."""
    peers = REGRESSORS if data.numeric else CLASSIFIERS
    if model_name in peers:
        return peers[model_name](data.layout, seed)
    schema = askwise.Schema(categorical=[f"x{j}" for j in np.flatnonzero(data.layout.categorical)])
    if model_name == LEARNPP:
        return askwise.LearnPPMFClassifier(schema=schema, random_state=seed)
    model = askwise.GapRegressor if data.numeric else askwise.GapClassifier
    return model(EFFORTS[model_name], schema=schema, random_state=seed)


def hidden(data: Dataset, case: str, seed: int) -> np.ndarray:
    return HIDERS[case](data.X, np.random.default_rng([seed, list(HIDERS).index(case)]))


def score(model: Any, X: np.ndarray, y: np.ndarray, data: Dataset) -> dict[str, float]:
    return (_score_numbers if data.numeric else _score_classes)(model, X, y, data)


def _score_classes(model: Any, X: np.ndarray, y: np.ndarray, data: Dataset) -> dict[str, float]:
    if not hasattr(model, "predict_proba"):
        return {"error": np.mean(model.predict(X) != y), "log loss": np.nan, "calibration": np.nan}
    probabilities = np.zeros((len(y), data.n_classes))  # training may never have seen a tiny class
    probabilities[:, model.classes_] = model.predict_proba(X)
    return {
        "error": 1 - accuracy(y, probabilities),
        "log loss": log_loss(y, np.maximum(probabilities, LEAST_PROBABILITY)),
        "calibration": calibration_error(y, probabilities),
    }


def _score_numbers(model: Any, X: np.ndarray, y: np.ndarray, data: Dataset) -> dict[str, float]:
    scores = {"rmse": np.sqrt(np.mean((model.predict(X) - y) ** 2))}
    if hasattr(model, "predict_interval"):
        low, high = model.predict_interval(X, level=0.9).T
        scores["coverage"] = np.mean((low <= y) & (y <= high))
        scores["width"] = np.mean(high - low) / y.std()
    return scores
