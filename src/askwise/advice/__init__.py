from askwise.advice.advising import advise as advise
from askwise.advice.result import Advice as Advice
