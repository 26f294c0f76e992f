"""The stored names of Learn++.MF."""

from askwise.formats.codec import Converted, Migration, Stored
from askwise.formats.estimators import FITTED
from askwise.models.learnpp.batches import MemberInputs
from askwise.models.learnpp.classifier import LearnPPMFClassifier
from askwise.models.learnpp.ensemble import LearnPPSettings, SubspaceEnsemble
from askwise.models.learnpp.members import LayeredMembers

_SETTINGS = "estimator n_estimators max_features voting expected_missing min_accuracy"

STORED: list[Stored | Converted] = [
    Stored(
        "LearnPPMFClassifier",
        LearnPPMFClassifier,
        f"{_SETTINGS} schema random_state n_jobs {FITTED}",
    ),
    Stored("LearnPPSettings", LearnPPSettings, _SETTINGS),
    Stored(
        "SubspaceEnsemble",
        SubspaceEnsemble,
        "layout n_classes settings seed n_jobs inputs subsets members class_shares",
    ),
    Stored("MemberInputs", MemberInputs, "standardizer means standardise low high"),
    Stored("LayeredMembers", LayeredMembers, "weights positions widths n_outputs later"),
]
FORMAT_1: Migration = {}
