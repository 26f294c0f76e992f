"""The stored names of a campaign's model, and of what serving keeps with any model."""

from askwise.formats.codec import Converted, Migration, Stored
from askwise.formats.estimators import FITTED
from askwise.models.correction.classifier import CorrectedClassifier
from askwise.models.correction.stages import Coverage, Later, Stages
from askwise.models.cross_fitting import Folded
from askwise.models.origin import Origin
from askwise.models.summary import ValueSummary

STORED: list[Stored | Converted] = [
    Stored("CorrectedClassifier", CorrectedClassifier, f"estimator schema random_state {FITTED}"),
    Stored("Stages", Stages, "prior first later coverage shares"),
    Stored("Later", Later, "member base"),
    Stored("Coverage", Coverage, "weight before gain practised"),
    Stored("Folded", Folded, "n_classes seed member fallback sharpness"),
    Stored("ValueSummary", ValueSummary, "starts floors typical sizes shares"),
    Stored("Origin", Origin, "target id_column positive reading costs ask rules"),
]
FORMAT_1: Migration = {}
