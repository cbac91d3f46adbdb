"""The learner in a process of its own, so that the page never waits for it."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from math import inf
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from shiyi.annotation.folder import Folder
from shiyi.annotation.messages import Activity, LearnerConfig, ModelUpdate
from shiyi.annotation.refits import save_refit
from shiyi.core.document import Document
from shiyi.core.errors import FULL_INSTALL, ShiyiError, brief_cause, log, needing_packages
from shiyi.io.progress import Advance
from shiyi.io.terminal import tell
from shiyi.runtime.recognizer import read_pipeline

if TYPE_CHECKING:
    from shiyi.annotation.learner import Learner

_CHANGES_FOR_A_REFIT = 5
_QUIET_SECONDS = 5
"""After this long without a confirmation, even one is learned."""
_SECONDS_BETWEEN_SAVES = 120
_POLL_SECONDS = 0.2
# They often reach the whole group. A pipe tells the learner to stop, also if the server is killed.
_IGNORED = [each for each in signal.Signals if each.name in {"SIGINT", "SIGTERM", "SIGHUP"}]


@contextmanager
def learning(
    course: LearnerConfig, folder: Folder, hear: Callable[[ModelUpdate | Activity], None]
) -> Iterator[None]:
    """Run the learner, which follows the folder's files. `hear` is called in another thread."""
    context = multiprocessing.get_context("spawn")
    (news, report), (stopped, stop) = context.Pipe(), context.Pipe(duplex=False)
    process = context.Process(target=_main, args=(folder.path, report, stopped), daemon=True)
    # Once only the learner holds these two ends, they close when it dies.
    with report, stopped, _ignoring_signals():
        process.start()

    def listen() -> None:
        error = None
        with suppress(EOFError, OSError):
            news.send(course)  # As an argument, it would hold up `start` until it was read.
            while not (error := getattr(message := news.recv(), "error", None)):
                hear(message)
        if not stop.closed:
            error = error or "its process ended, perhaps for lack of memory"
            log.warning(f"the model has stopped learning, but labelling goes on: {error}")
            hear(Activity("failed", error=error))

    try:
        threading.Thread(target=listen, daemon=True).start()
        yield
    finally:
        stop.close()
        try:
            if folder.checked and process.is_alive():
                tell("Saving the model. Ctrl-C leaves it as it was.")
                with suppress(KeyboardInterrupt):
                    process.join()
        finally:
            process.kill()


class _StoppedError(Exception):
    pass


@contextmanager
def _ignoring_signals() -> Iterator[None]:
    """Outside Windows, a process that is started meanwhile ignores them from its first moment."""
    handlers = {each: signal.signal(each, signal.SIG_IGN) for each in _IGNORED}
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)


def _main(folder: Path, report: Connection, stopped: Connection) -> None:
    log.setLevel(logging.ERROR)  # Each refit would repeat the warnings.
    if hasattr(os, "nice"):
        os.nice(10)
    with _ignoring_signals(), suppress(ConnectionError, EOFError):
        course = report.recv()
        try:
            _Schedule(course, folder, report, stopped).run()
        except (ShiyiError, OSError, MemoryError, RuntimeError) as error:
            report.send(Activity("failed", error=brief_cause(error)))


class _Schedule:
    """Decides what the learner does next. A refit comes first, but reading gets its turn."""

    def __init__(
        self, course: LearnerConfig, folder: Path, report: Connection, stopped: Connection
    ) -> None:
        self._course, self._path, self._send, self._stopped = course, folder, report.send, stopped
        self._folder, self._changed_at = Folder(folder), time.monotonic()
        self._learned: dict[str, Document] = {}
        self._unsaved, self._saved_at, self._is_finishing = False, -inf, False

    def run(self) -> None:
        with needing_packages("learning", FULL_INSTALL):
            from shiyi.annotation.learner import Learner

        course = self._course
        init = read_pipeline(course.model) if course.model else None
        learner = Learner(course, list(self._folder.documents.values()), init, self._progress)
        with suppress(_StoppedError, ConnectionError):
            self._teach(learner)
        self._is_finishing, server = True, multiprocessing.parent_process()
        if server and server.is_alive() and self._changes():
            self._refit(learner)
        self._save(learner)

    def _teach(self, learner: "Learner") -> None:
        tested, read = self._folder.test, 0
        while not self._stopped.poll():
            has_read, changes, test = learner.read_on(), self._changes(), self._folder.test
            self._report("reading" if has_read else "ready", learner)
            is_quiet = time.monotonic() - self._changed_at > _QUIET_SECONDS
            has_drafted = learner.draft(list(test.values()))
            if has_news := has_drafted or changes >= (1 if is_quiet else _CHANGES_FOR_A_REFIT):
                self._report("fitting", learner)
                self._refit(learner)
            else:
                has_news = learner.fill_curve()

            if has_news or test != tested or learner.read > 2 * read:
                self._send(learner.lesson(list(test.values()), self._folder.state.skipped))
                tested, read = test, learner.read
                self._report("reading" if has_read else "ready", learner)
            elif self._unsaved and time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
                self._save(learner)
            elif not has_read:
                self._stopped.poll(_POLL_SECONDS)

    def _changes(self) -> int:
        """Read the folder again if it has changed, and count the texts that are yet to learn."""
        with suppress(ShiyiError):  # A file is being edited. The page reports a lasting fault.
            if self._folder.reload():
                self._changed_at = time.monotonic()
        checked, learned = self._folder.checked, self._learned
        return sum(checked.get(key) != learned.get(key) for key in checked | learned)

    def _refit(self, learner: "Learner") -> None:
        learner.refit(list(self._folder.checked.values()))
        self._learned, self._unsaved = self._folder.checked, True

    def _save(self, learner: "Learner") -> None:
        if self._unsaved and (model := learner.model()):
            save_refit(model, self._path)
            self._saved_at = time.monotonic()
        self._unsaved = False

    def _report(self, name: str, learner: "Learner") -> None:
        self._send(Activity(name, learner.read, len(self._course.shortlist)))

    def _progress(self, title: str, total: int, done: int) -> AbstractContextManager[Advance]:
        def advance(amount: int, status: str = "") -> None:
            if self._stopped.poll() and not self._is_finishing:
                raise _StoppedError

        return nullcontext(advance)
