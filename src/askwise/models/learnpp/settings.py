"""The classifier's options, checked."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

from sklearn.base import BaseEstimator, is_classifier

from askwise.errors import AskwiseError
from askwise.models.learnpp.gaussian import Gaussian
from askwise.models.learnpp.logistic import Logistic
from askwise.models.learnpp.network import Network
from askwise.models.learnpp.voting import PRIOR_VOTES
from askwise.models.storage import storable

Auto = Literal["auto"]

MAX_ESTIMATORS = 100_000
BUILT_IN = {"logistic": Logistic(), "gaussian": Gaussian(), "network": Network()}


@storable
@dataclass(frozen=True)
class LearnPPSettings:
    """`LearnPPMFClassifier` explains each of these."""

    estimator: Any = "logistic"
    n_estimators: int | Auto = "auto"
    max_features: int | Auto = "auto"
    voting: str = "soft"
    expected_missing: float | Auto = "auto"
    min_accuracy: float | Auto = "auto"

    def __post_init__(self) -> None:
        named = isinstance(self.estimator, str) and self.estimator in BUILT_IN
        if not (
            named or (isinstance(self.estimator, BaseEstimator) and is_classifier(self.estimator))
        ):
            self._refuse("estimator", f"one of {list(BUILT_IN)} or a scikit-learn classifier")
        if self.voting not in list(PRIOR_VOTES):
            self._refuse("voting", f"one of {list(PRIOR_VOTES)}")
        self._check("n_estimators", Integral, 1, MAX_ESTIMATORS)
        self._check("max_features", Integral, 1, 10**9)
        self._check("expected_missing", Real, 0, 1)
        self._check("min_accuracy", Real, 0, 1)

    def _check(self, name: str, kind: type, lowest: int, highest: int) -> None:
        value: Any = getattr(self, name)
        is_number = isinstance(value, kind)
        if value != "auto" and not (is_number and lowest <= value <= highest):
            number = "a whole number" if kind is Integral else "a number"
            self._refuse(name, f"'auto' or {number} from {lowest} to {highest:,}")

    def _refuse(self, name: str, wanted: str) -> None:
        raise AskwiseError(f"{name} must be {wanted}, not {getattr(self, name)!r}.")
