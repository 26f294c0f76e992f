"""Models that a release saved must always load and predict the same. Never regenerate the files.

Those of format1.json were saved under scikit-learn 1.6.0 and LightGBM 4.6.0, the oldest that
askwise supports. Those of format1-text.json were saved by 0.1.0 from a table of text, with decimal
commas, day-first dates and leading zeros.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from askwise import load_model, save_model, suggest

RELEASED = Path(__file__).parent / "released"
PINNED = {
    name: (pinned["records"], expected)
    for pinned in (json.loads(path.read_text()) for path in sorted(RELEASED.glob("*.json")))
    for name, expected in pinned["models"].items()
}


@pytest.mark.filterwarnings("ignore::askwise.AskwiseWarning")
@pytest.mark.parametrize("name", PINNED)
def test_a_released_model_answers_as_it_did_even_if_saved_again(name, tmp_path):
    records, expected = PINNED[name]
    save_model(load_model(RELEASED / name), tmp_path / name)
    for model in load_model(RELEASED / name), load_model(tmp_path / name):
        assert model.classes_.tolist() == expected["classes"]
        probabilities = model.predict_proba(records)
        np.testing.assert_allclose(probabilities, expected["probabilities"], atol=1e-5)
        assert suggest(model, records)["suggestion"].to_list() == expected["suggestions"]
