"""A run that a person can follow: Snakemake's logger plug-in `selfbound`.

Snakemake imports it on every start, in any project, so it imports little.
"""

import logging
import os
import sys
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from selfbound.experiments.locations import PAPER_RULES
from selfbound.experiments.workflow import ASKED, LOG_ONLY

# What each stage is called, and a first guess at the seconds of one of its jobs.
_STAGES = {
    "download": ("Getting the data", 1.0),
    "prepare": ("Preparing the tasks", 0.5),
    "grow": ("Growing the voters", 6.0),
    "fit": ("Learning and certifying", 12.0),
    "aggregate": ("Gathering the results", 1.5),
    "report": ("Making tables and figures", 2.0),
}
_MOST_LINES, _MOST_FAILURES = 25, 3


@dataclass
class _Stage:
    title: str
    guess: float
    jobs: int
    seconds: list[float] = field(default_factory=list)  # of those that have finished

    def seconds_left(self, running_for: list[float], at_once: int) -> float:
        each = (self.guess + sum(self.seconds)) / (1 + len(self.seconds))
        unfinished = self.jobs - len(self.seconds)
        work = unfinished * each - sum(min(so_far, 0.9 * each) for so_far in running_for)
        return work / max(1, min(at_once, unfinished))


class Progress(LogHandlerBase):
    """A line for each finished stage, a bar on a terminal, and the outcome at the end.

    It leaves the terminal to Snakemake in a dry run, and if more or less output is asked for.
    """

    writes_to_file = needs_rulegraph = False
    has_filter = True

    def __post_init__(self) -> None:
        asked = self.common_settings
        self._active = not (asked.dryrun or asked.verbose or asked.printshellcmds or asked.quiet)
        self._start, self._executing, self._up_to_date = time.monotonic(), False, False
        self._stages: dict[str, _Stage] = {}
        self._running: dict[int, tuple[str, float, list[str]]] = {}
        self._failed: dict[int, list[str]] = {}
        self._held: list[logging.LogRecord] = []
        self._folders: dict[Path, None] = {}
        self._at_once, self._closing = 1, threading.Event()
        self._bar: Any = None
        if self._active:
            os.environ[LOG_ONLY] = "1"
            logging.getLogger(ASKED).setLevel(logging.INFO)
            logging.getLogger(ASKED).addHandler(self)

    @property
    def writes_to_stream(self) -> bool:
        return self._active

    @property
    def has_formatter(self) -> bool:
        return False

    def emit(self, record: logging.LogRecord) -> None:
        if not self._active:
            return
        event, facts = getattr(record, "event", None), vars(record)
        if record.name == ASKED:
            self._folders[Path(record.getMessage())] = None
        elif event == LogEvent.WORKFLOW_STARTED:
            self._executing, self._held = True, []
        elif not self._executing or event == LogEvent.ERROR:
            self._held.append(record)
        elif event == LogEvent.RUN_INFO:
            self._begin(facts["stats"])
        elif event == LogEvent.JOB_INFO and (stage := _stage_of(facts["rule_name"])):
            self._running[facts["jobid"]] = stage, time.monotonic(), facts["log"]
            self._at_once = max(self._at_once, len(self._running))
        elif event == LogEvent.JOB_FINISHED and facts["job_id"] in self._running:
            self._finish(facts["job_id"])
        elif event == LogEvent.JOB_ERROR and facts["jobid"] in self._running:
            self._fail(facts["jobid"], facts["rule_name"])
        elif event is None:
            self._note(record)
        self._draw()

    def close(self) -> None:
        if self._active and not self._closing.is_set():
            self._closing.set()
            self.acquire()
            try:
                if self._bar is not None:
                    self._bar.close()
                    self._bar = None
                self._conclude()
            finally:
                self.release()
        super().close()

    def _begin(self, jobs_of_rule: dict[str, int]) -> None:
        counts: Counter[str | None] = Counter()
        for rule, jobs in jobs_of_rule.items():
            counts[_stage_of(rule)] += jobs
        self._stages = {n: _Stage(*about, counts[n]) for n, about in _STAGES.items() if counts[n]}
        total = sum(stage.jobs for stage in self._stages.values())
        self._say(f"{_jobs(total)} to run. The full log: {_full_log()}")
        if sys.stderr.isatty():
            from tqdm import tqdm

            work = sum(stage.jobs * stage.guess for stage in self._stages.values())
            layout = "{desc:25} |{bar}| {unit}"
            self._bar = tqdm(
                total=work, bar_format=layout, unit="", leave=False, dynamic_ncols=True
            )
            threading.Thread(target=self._tick, daemon=True).start()

    def _finish(self, job: int) -> None:
        name, started, logs = self._running.pop(job)
        self._failed.pop(job, None)  # another attempt has succeeded
        stage = self._stages[name]
        stage.seconds.append(time.monotonic() - started)
        for line in _lines(logs):
            if line.startswith("selfbound: warning: "):
                self._say(line)
        if len(stage.seconds) == stage.jobs:
            self._say(f"{self._elapsed():>6}  {stage.title}: {_jobs(stage.jobs)} done")

    def _fail(self, job: int, rule: str) -> None:
        """The job's own message comes first, and then where to read more."""
        logs = self._failed[job] = self._running.pop(job)[2]
        # Snakemake's own error says only with which status the script ended.
        ending = [record for record in self._held if record.levelno > logging.WARNING]
        self._held = [record for record in self._held if record not in ending]
        if len(self._failed) > _MOST_FAILURES:
            return
        lines = _lines(logs)
        own = [at for at, line in enumerate(lines) if line.startswith("selfbound: error: ")]
        shown = lines[own[0] :][:_MOST_LINES] if own else lines[-_MOST_LINES:]
        if not own:  # it was killed, or never began
            shown += [self.format(record) for record in ending[-1:]]
        self._say(
            "\n".join([*shown, f"A job of the rule {rule} failed. Its log: {', '.join(logs)}"])
        )

    def _note(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if text.startswith("Nothing to be done"):
            self._up_to_date = True
        elif text.startswith("selfbound: "):
            self._held.append(record)
        elif record.levelno == logging.WARNING or text.startswith(
            ("Creating conda", "Terminating")
        ):
            self._say(text)
        elif record.levelno > logging.WARNING:
            self._held.append(record)

    def _tick(self) -> None:
        while not self._closing.wait(0.5):
            self.acquire()
            try:
                self._draw()
            finally:
                self.release()

    def _draw(self) -> None:
        if self._bar is None:
            return
        now, stages, jobs = time.monotonic(), self._stages, self._running.values()
        running = {name: [now - start for its, start, _ in jobs if its == name] for name in stages}
        left = sum(stage.seconds_left(running[n], self._at_once) for n, stage in stages.items())
        if busy := [name for name in stages if running[name]]:
            self._bar.set_description_str(stages[busy[-1]].title, refresh=False)
        self._bar.n = sum(len(stage.seconds) * stage.guess for stage in stages.values())
        self._bar.unit = f"{self._elapsed()} so far, about {_clock(left)} left"
        self._bar.refresh()

    def _conclude(self) -> None:
        unfinished = sum(stage.jobs - len(stage.seconds) for stage in self._stages.values())
        errors = [record for record in self._held if record.levelno > logging.WARNING]
        if self._failed:
            logs = [log for its in self._failed.values() for log in its]
            self._say(
                f"\nThe run failed: {_jobs(len(self._failed))} did not succeed, and "
                f"{unfinished - len(self._failed)} had to wait. The same command resumes it."
            )
            self._say("\n".join(f"  {log}" for log in logs[:_MOST_LINES]))
            self._held = [record for record in self._held if record not in errors]
        for record in self._held:
            self._say(self.format(record))
        if self._failed or errors or not (self._stages or self._up_to_date):
            return
        if unfinished:
            self._say(f"Stopped with {_jobs(unfinished)} to go. The same command resumes the run.")
            return
        self._say("Nothing to be done." if self._up_to_date else f"Done in {self._elapsed()}.")
        for folder in self._folders:
            print(f"\n{_outcome(folder)}", flush=True)

    def _elapsed(self) -> str:
        return _clock(time.monotonic() - self._start)

    def _say(self, text: str) -> None:
        if self._bar is None:
            print(text, file=sys.stderr, flush=True)
        else:
            self._bar.write(text, file=sys.stderr)


def _stage_of(rule: str) -> str | None:
    """None for a rule that only names a target."""
    if rule in PAPER_RULES or rule.startswith("plot_"):
        return "report"
    return rule if rule in _STAGES and rule != "report" else None


def _outcome(folder: Path) -> str:
    """A target's `summary.txt`, if one of its reports writes that, and where to read on."""
    summary, page = folder / "summary.txt", folder / "report.html"
    text = summary.read_text(encoding="utf-8") + "\n" if summary.is_file() else ""
    where = f"The page: {page.absolute()}" if page.is_file() else f"Results: {folder.absolute()}"
    return text + where


def _lines(logs: list[str]) -> list[str]:
    files = filter(Path.is_file, map(Path, logs))
    return [line for file in files for line in file.read_text("utf-8", "replace").splitlines()]


def _full_log() -> str:
    handlers = logging.getLogger("snakemake.logging").handlers
    files = [each.baseFilename for each in handlers if isinstance(each, logging.FileHandler)]
    return os.path.relpath(files[0]) if files else "not kept"


def _jobs(count: int) -> str:
    return f"{count} job{'s' * (count != 1)}"


def _clock(seconds: float) -> str:
    return f"{round(seconds) // 60}:{round(seconds) % 60:02}"
