"""A progress bar, for a terminal only."""

import sys
import time
from typing import Any

_PATIENCE = 0.5  # seconds of work before a bar appears


class Bars:
    """Shows the task that last reported, and leaves nothing behind."""

    def __init__(self) -> None:
        self._began: float | None = None
        self._display: Any = None

    def update(self, task: str, done: float, total: float | None) -> None:
        self._began = self._began or time.monotonic()
        if time.monotonic() - self._began < _PATIENCE or not sys.stderr.isatty():
            return
        display = self._display = self._display or _started_display()
        if [(shown.description, shown.total) for shown in display.tasks] != [(task, total)]:
            for old in display.task_ids:
                display.remove_task(old)
            display.add_task(task, total=total)
        display.update(display.task_ids[0], completed=done)

    def clear(self) -> None:
        if self._display:
            self._display.stop()
        self._began = self._display = None


def _started_display() -> Any:
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(text_format_no_percentage="{task.completed:,.0f}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    display.start()
    return display
