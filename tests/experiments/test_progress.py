"""What a person sees of a run, from the events that Snakemake sends to its logger plug-ins."""

import logging
import sys
from types import SimpleNamespace

import pytest
from snakemake_interface_logger_plugins.common import LogEvent
from support import commands, pipeline

from selfbound.experiments.workflow import ASKED, LOG_ONLY, progress
from snakemake_logger_plugin_selfbound import LogHandler


class Run:
    def __init__(self, **flags):
        off = dict.fromkeys(["dryrun", "verbose", "printshellcmds", "quiet"])
        self.handler = LogHandler(SimpleNamespace(**off | flags), None)

    def send(self, event=None, text="", level=logging.INFO, **facts):
        record = {"msg": text, "levelno": level, "event": event, **facts}
        self.handler.handle(logging.makeLogRecord(record))

    def begin(self, **jobs):
        self.send(text="Assuming unrestricted shared filesystem usage.")
        self.send(LogEvent.WORKFLOW_STARTED)
        logging.getLogger(ASKED).info("mine")
        self.send(LogEvent.RUN_INFO, stats=jobs | {"mine": 1, "total": sum(jobs.values()) + 1})

    def start(self, job, rule):
        self.send(LogEvent.JOB_INFO, jobid=job, rule_name=rule, log=[f"{job}.log"])

    def finish(self, job):
        self.send(LogEvent.JOB_FINISHED, job_id=job)

    def fail(self, job, rule):
        self.send(LogEvent.ERROR, "CalledProcessError in rule", logging.ERROR)
        self.send(LogEvent.JOB_ERROR, "Error in rule", logging.ERROR, jobid=job, rule_name=rule)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(LOG_ONLY, "")
    monkeypatch.setattr(logging.getLogger(ASKED), "handlers", [])
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/summary.txt").write_text("The means.\n")
    (tmp_path / "mine/report.html").touch()


def test_without_a_terminal_each_stage_gets_a_line_and_the_outcome_ends_it(tmp_path, capsys):
    run = Run()
    run.begin(grow=2, figure1=1, plot_mine_x=1)
    (tmp_path / "1.log").write_text("chatter\nselfbound: warning: going on without late.\n")
    for job, rule in enumerate(["grow", "grow", "figure1", "plot_mine_x", "mine"]):
        run.start(job, rule)
        run.finish(job)
    run.handler.close()
    out, err = capsys.readouterr()
    assert [line.split("  ")[-1].split(".")[0] for line in err.splitlines()[:-1]] == [
        "4 jobs to run",
        "selfbound: warning: going on without late",
        "Growing the voters: 2 jobs done",
        "Making tables and figures: 2 jobs done",
    ]
    assert out.split("\n") == ["", "The means.", "", f"The page: {tmp_path}/mine/report.html", ""]


def test_a_terminal_shows_the_stage_and_the_time_left(capsys, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    run = Run()
    run.begin(grow=10)
    run.start(0, "grow")
    now[0] = 16.0
    run.finish(0)
    run.start(1, "grow")
    run.handler.close()
    out, err = capsys.readouterr()
    # Nine jobs are left, each at the mean of the first guess of 6 s and the 16 s that one took.
    assert "Growing the voters" in err and "0:16 so far, about 1:39 left" in err
    assert "Stopped with 9 jobs to go" in err and not out


@pytest.mark.parametrize(
    ("log", "first"),
    [
        ("Traceback\n  lines\nselfbound: error: no rows.\n", "selfbound: error: no rows."),
        ("", "CalledProcessError in rule"),
    ],
)
def test_a_failure_starts_with_the_jobs_own_message(log, first, tmp_path, capsys):
    run = Run()
    run.begin(fit=1, aggregate=1)
    capsys.readouterr()
    (tmp_path / "0.log").write_text(log)
    run.start(0, "fit")
    run.fail(0, "fit")
    run.send(text="selfbound: try without=[a]", level=logging.WARNING)
    run.handler.close()
    out, err = capsys.readouterr()
    assert err.splitlines()[0] == first and err.endswith("0.log\nselfbound: try without=[a]\n")
    assert not out


def test_a_job_that_succeeds_at_its_second_attempt_is_no_failure(capsys):
    run = Run()
    run.begin(fit=1)
    run.start(0, "fit")
    run.fail(0, "fit")
    run.start(0, "fit")
    run.finish(0)
    run.handler.close()
    assert "The means." in capsys.readouterr().out


def test_an_error_before_any_job_is_shown_and_no_old_results_are(capsys):
    run = Run()
    run.send(LogEvent.WORKFLOW_STARTED)
    logging.getLogger(ASKED).info("mine")
    run.send(LogEvent.ERROR, "MissingRuleException", logging.ERROR)
    run.handler.close()
    assert capsys.readouterr() == ("", "MissingRuleException\n")


@pytest.mark.parametrize("flag", ["dryrun", "verbose", "printshellcmds", "quiet"])
def test_snakemakes_own_flags_for_output_leave_the_terminal_to_it(flag, capsys):
    run = Run(**{flag: True})
    run.begin(fit=1)
    run.handler.close()
    assert not run.handler.writes_to_stream and capsys.readouterr() == ("", "")


def test_the_help_lists_every_target_and_the_users_own(tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/own.yaml").write_text("title: 100% mine\n")
    text = commands.run("reproduce", "--help", "--config-dir", tmp_path).out
    listed = dict(
        line.split(None, 1) for line in text.split("targets:\n")[1].split("\n\n")[0].split("\n")
    )
    assert listed.keys() == {*pipeline.configs().files.names("experiment"), "own", "all"}
    assert listed["own"] == "100% mine"
