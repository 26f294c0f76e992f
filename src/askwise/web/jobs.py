"""Work that runs behind the page. Each submitted form becomes one job, however often it is sent."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from askwise.errors import AskwiseError
from askwise.notices import Notice, receiving
from askwise.progress import listening
from askwise.web.forms import Form, Refused

_MOST_JOBS = 200  # that are remembered


@dataclass(frozen=True)
class Changed:
    """A study was changed, so the browser goes on to its overview and shows `message` there."""

    study: str
    fingerprint: str
    message: str


@dataclass
class Loop:
    """How far a tracked loop of the library has come."""

    description: str
    total: int | None
    done: int = 0


@dataclass
class Job:
    """One form, and what became of it.

    Attributes:
        key: Names the job in links.
        page: The path of the page that shows it.
        title: What it is doing, such as "Planning the round".
        form: What was typed, and the mistakes found in it.
        fingerprint: That of the study when the form was sent, if there is a study.
        shown: Results for the page's template. They stay if a later step fails.
        notices: What the library had to say.
        changed: Set if the work changed a study.
    """

    key: str
    page: str
    title: str
    form: Form
    fingerprint: str = ""
    shown: dict[str, Any] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    changed: Changed | None = None
    loops: list[Loop] = field(default_factory=list)
    started: bool = False
    finished: threading.Event = field(default_factory=threading.Event)

    def run(self, work: "Work", queue: threading.Lock) -> None:
        with queue, receiving(self._note), listening(self._track):
            self.started = True
            try:
                self.changed = work(self)
            except Refused:
                pass
            except AskwiseError as error:
                self.form.record("", error)
            except OSError as error:
                self.form.refuse("", f"A file could not be used: {error.strerror or error}.")
            except Exception:
                logging.getLogger(__name__).exception("%s failed", self.title)
                self.form.refuse("", "Something went wrong. askwise's own window has the details.")
            finally:
                self.finished.set()

    def _note(self, notice: Notice) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def _track(self, items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        loop = Loop(description, total)
        self.loops = [*self.loops, loop]  # replaced whole, since a page may be reading it
        try:
            for item in items:
                yield item
                loop.done += 1
        finally:
            self.loops = [each for each in self.loops if each is not loop]


Work = Callable[[Job], Changed | None]


class Jobs:
    """The recent jobs. They wait in two queues, so that no analysis holds up a change.

    One analysis runs at a time, since each uses all cores.
    """

    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._lock, self._changes, self._analyses = (threading.Lock() for _ in range(3))

    def start(self, job: Job, work: Work, analysis: bool) -> Job:
        """Start `job`, or return the one that was started with the same key."""
        with self._lock:
            known = self._jobs.pop(job.key, None)
            self._jobs[job.key] = known or job
            for old in list(self._jobs.values())[:-_MOST_JOBS]:
                if old.finished.is_set():
                    del self._jobs[old.key]
        if known is None:
            queue = self._analyses if analysis else self._changes
            threading.Thread(target=job.run, args=(work, queue), daemon=True).start()
        return known or job

    def get(self, key: str) -> Job | None:
        with self._lock:
            return self._jobs.get(key)

    def latest(self, page: str) -> Job | None:
        with self._lock:
            return next((job for job in reversed(self._jobs.values()) if job.page == page), None)
