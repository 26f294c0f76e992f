"""The stored names of GapClassifier and its members."""

from lightgbm import Booster

from askwise.formats.codec import Converted, Migration, Stored
from askwise.formats.estimators import FITTED
from askwise.models.gap.blend import Blend
from askwise.models.gap.classifier import GapClassifier
from askwise.models.gap.ensemble import GapEnsemble
from askwise.models.gap.features import Features
from askwise.models.gap.kernel import Kernel
from askwise.models.gap.mixture import Mixture
from askwise.models.gap.network import Network
from askwise.models.gap.trees import Trees

STORED: list[Stored | Converted] = [
    Stored("GapClassifier", GapClassifier, f"effort schema random_state n_jobs {FITTED}"),
    Stored(
        "GapEnsemble",
        GapEnsemble,
        "layout n_classes effort seed n_jobs hiding columns members base features views blend",
    ),
    Stored(
        "Kernel",
        Kernel,
        "n_values max_centres seed scales centres n_centres by_centre by_input intercept",
    ),
    Stored(
        "Mixture", Mixture, "n_classes max_clusters rank seed sizes log_shares means factors noise"
    ),
    Stored("Trees", Trees, "layout n_classes n_rounds growth column_share seed n_fits booster"),
    Stored("Network", Network, "n_classes width n_steps seed layers"),
    Stored("Features", Features, "numeric centre width standardizer gain mean covariance flagged"),
    Stored("Blend", Blend, "relevance weights bias"),
    Converted(
        "Booster",
        Booster,
        lambda booster: {"text": booster.model_to_string().encode()},
        lambda fields: Booster(model_str=fields["text"].decode()),
    ),
]
FORMAT_1: Migration = {}
