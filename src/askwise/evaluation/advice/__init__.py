from askwise.evaluation.advice.advising import advise as advise
from askwise.evaluation.advice.result import Advice as Advice
