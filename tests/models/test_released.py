"""Models that a release saved must always load and predict the same. Never regenerate the files.

They were saved under scikit-learn 1.6.0 and LightGBM 4.6.0, the oldest that askwise supports.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from askwise import load_model, suggest

RELEASED = Path(__file__).parent / "released"
EXPECTED = json.loads((RELEASED / "format1.json").read_text())


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_released_model_answers_as_it_did(name):
    model, records = load_model(RELEASED / name), EXPECTED["records"]
    expected = EXPECTED["models"][name]
    assert model.classes_.tolist() == expected["classes"]
    np.testing.assert_allclose(model.predict_proba(records), expected["probabilities"], atol=1e-5)
    assert suggest(model, records)["suggestion"].to_list() == expected["suggestions"]
