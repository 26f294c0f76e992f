from askwise.advice.estimate import Estimate as Estimate
from askwise.advice.records import Records as Records
from askwise.advice.scoring import score as score
from askwise.advice.scoring import score_batches as score_batches
from askwise.advice.training import Trained as Trained
from askwise.advice.training import train as train
from askwise.advice.training import train_campaign as train_campaign
from askwise.advice.suggestions import suggest as suggest
