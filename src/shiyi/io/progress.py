"""Progress reporting: a bar in a terminal, or an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Protocol

from rich import progress as bars

from shiyi.io.terminal import is_verbose, messages, tell

_SECONDS_BETWEEN_LINES = 120


class Advance(Protocol):
    def __call__(self, amount: int, status: str = "") -> None:
        """Add `amount` to the work done. `status` describes an epoch that just ended."""


Progress = Callable[[str, int, int], AbstractContextManager[Advance]]
"""Starts reporting a task, given its title, its total work, and the work done already."""


def no_progress(title: str, total: int, done: int) -> AbstractContextManager[Advance]:
    return nullcontext(lambda amount, status="": None)


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Advance]:
    """Show a task's progress and the time left, and yield a function that advances it.

    That function also takes a status line, such as an epoch's loss. With --verbose every status is
    printed. Otherwise a task that gave statuses prints one line when it ends.
    """
    started, is_stage = time.monotonic(), False
    display = _bar if messages.is_terminal or messages.is_jupyter else _log_lines
    with display(title, total, done) as show:

        def advance(amount: int, status: str = "") -> None:
            nonlocal is_stage
            is_stage |= bool(status)
            if status and is_verbose():
                tell(f"{title} {status}")
            if amount:
                show(amount)

        yield advance
    if is_stage and not is_verbose():
        tell(f"{title}: done in {duration(time.monotonic() - started)}.")


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


@contextmanager
def _bar(title: str, total: int, done: int) -> Iterator[Callable[[int], None]]:
    described = bars.TextColumn("{task.description}", markup=False)
    columns = described, bars.BarColumn(20), bars.TaskProgressColumn(), bars.TimeRemainingColumn()
    with bars.Progress(*columns, console=messages, transient=True, refresh_per_second=2) as bar:
        yield partial(bar.advance, bar.add_task(title, total=total, completed=done))


@contextmanager
def _log_lines(title: str, total: int, done: int) -> Iterator[Callable[[int], None]]:
    done_at_start = done
    started = printed_at = time.monotonic()

    def show(amount: int) -> None:
        nonlocal done, printed_at
        done, now = done + amount, time.monotonic()
        if now - printed_at >= _SECONDS_BETWEEN_LINES:
            printed_at = now
            left = (now - started) / (done - done_at_start) * (total - done)
            tell(f"{title}: {done / total:.0%} done, {duration(left)} left")

    yield show
