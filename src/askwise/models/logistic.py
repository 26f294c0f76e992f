"""scikit-learn's logistic regression, whichever way its version names the penalty."""

from typing import Any

from sklearn.linear_model import LogisticRegression


def logistic_regression(alpha: float = 1.0, **settings: Any) -> LogisticRegression:
    """An unfitted model with an L2 penalty of strength `alpha`, which is 1 / C before 1.10."""
    model = LogisticRegression(**settings)
    model.set_params(**({"alpha": alpha} if "alpha" in model.get_params() else {"C": 1 / alpha}))
    return model
