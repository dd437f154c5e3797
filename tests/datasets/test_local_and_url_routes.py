import gzip
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from email.utils import formatdate

import pytest
from support.data_host import TOY_FILE, TOY_ROWS, data_settings, toy_dataset
from support.pipeline import configs

from selfbound.errors import InputError
from selfbound.experiments.config.composing import parse_data
from selfbound.experiments.datasets.loading import (
    check_dataset,
    download,
    downloaded_file,
    load_task,
)
from selfbound.experiments.datasets.routes import DownloadError


@pytest.fixture
def dataset(host):
    host.files["/toy.data"] = TOY_FILE
    return toy_dataset(urls=[f"{host.url}/"])


def put(folder, content=TOY_FILE, name="toy.data"):
    (folder / "toy").mkdir(parents=True, exist_ok=True)
    (folder / "toy" / name).write_bytes(content)


def test_a_good_file_is_fetched_once_and_kept(host, dataset, tmp_path, capsys):
    data = data_settings(tmp_path, "local", "url")
    download(dataset, data)
    task = load_task(dataset, 0, data)
    assert sorted([*task.X_train[:, 0], *task.X_test[:, 0]]) == [row[0] for row in TOY_ROWS]
    assert host.requests == ["/toy.data"]
    assert (tmp_path / "toy/toy.data").read_bytes() == TOY_FILE
    assert f"toy: trying {host.url}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fault", "reason", "requests"),
    [
        ("error page", "not readable|not the recorded content", 1),
        ("half a file", "not the recorded content", 1),
        ("broken off", "broke off", 2),
        ("503", "HTTP 503", 2),
        ("hang up", "hung up before", 2),
        ("wait 3600", "asks for a pause of 3,600 s", 1),
        ("no answer", "no answer within", 1),
    ],
)
def test_a_bad_answer_is_named_and_leaves_nothing(host, dataset, tmp_path, fault, reason, requests):
    host.faults["/toy.data"] = [fault] * 5
    data = data_settings(tmp_path, "local", "url", timeout=1 if fault == "no answer" else 30)
    with pytest.raises(DownloadError, match=reason) as failure:
        download(dataset, data)
    assert len(host.requests) == requests
    assert {path.suffix for path in (tmp_path / "toy").iterdir()} <= {".lock"}
    for advice in ("no file toy.data", f"{host.url}/toy.data", f"put it in {tmp_path / 'toy'}"):
        assert advice in str(failure.value)


@pytest.mark.parametrize("fault", ["503", "broken off", "hang up", "wait soon"])
def test_a_passing_fault_is_retried(host, dataset, tmp_path, fault):
    host.faults["/toy.data"] = [fault]
    download(dataset, data_settings(tmp_path, "url"))
    assert (tmp_path / "toy/toy.data").read_bytes() == TOY_FILE


@pytest.mark.parametrize("as_date", [False, True])
def test_the_pause_that_a_host_asks_for_is_kept(host, dataset, tmp_path, monkeypatch, as_date):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    host.faults["/toy.data"] = [
        f"wait {formatdate(time.time() + 60, usegmt=True) if as_date else 60}"
    ]
    download(dataset, data_settings(tmp_path, "url"))
    assert pauses == [pytest.approx(60, abs=20)]


def test_a_tls_failure_names_its_cause(host, dataset, tmp_path):
    dataset["source"]["urls"] = [f"{host.url}/".replace("http:", "https:")]
    with pytest.raises(DownloadError, match=r"TLS failed: \[SSL.*REQUESTS_CA_BUNDLE"):
        download(dataset, data_settings(tmp_path, "url", timeout=5))


def test_a_missing_file_is_not_retried_and_the_next_url_serves(host, dataset, tmp_path):
    dataset["source"]["urls"].insert(0, f"{host.url}/old/")
    download(dataset, data_settings(tmp_path, "url"))
    assert host.requests == ["/old/toy.data", "/toy.data"]


def test_a_download_stops_at_the_limits(host, dataset, tmp_path, monkeypatch):
    with pytest.raises(DownloadError, match="time_limit"):
        download(dataset, data_settings(tmp_path, "url", time_limit=1e-9))
    monkeypatch.setattr("selfbound.experiments.datasets.unpacking.MAX_BYTES", 100)
    with pytest.raises(DownloadError, match="exceeds 100 bytes"):
        download(dataset, data_settings(tmp_path, "url"))


def test_local_folders_come_first_and_wrong_ones_are_passed_over(
    host, dataset, tmp_path, monkeypatch
):
    put(tmp_path / "shuffled", b"".join(TOY_FILE.splitlines(keepends=True)[::-1]))
    put(tmp_path / "good", gzip.compress(TOY_FILE.replace(b"\n", b"\r\n")), "toy.data.gz")
    folders = [str(tmp_path / name) for name in ("absent", "shuffled", "good")]
    monkeypatch.setenv("SELFBOUND_DATA", os.pathsep.join(folders))
    task = load_task(dataset, 0, data_settings(tmp_path / "data", "local", "url"))
    assert host.requests == []
    assert task.fingerprint == load_task(dataset, 0, data_settings(tmp_path, "url")).fingerprint


def test_a_wrong_file_of_the_user_is_neither_used_nor_overwritten(host, dataset, tmp_path):
    put(tmp_path, TOY_FILE.replace(b"0.25", b"0.26"))
    with pytest.raises(DownloadError, match="not the recorded content"):
        download(dataset, data_settings(tmp_path, "local"))
    assert host.requests == []
    download(dataset, data_settings(tmp_path, "local", "url"))
    assert b"0.26" in (tmp_path / "toy/toy.data").read_bytes()


def test_a_truncated_or_altered_cache_is_made_again(dataset, tmp_path):
    put(tmp_path)
    data = data_settings(tmp_path, "local")
    expected = load_task(dataset, 0, data).fingerprint
    cache = downloaded_file(dataset, data)
    whole = cache.read_bytes()
    damaged = [whole[:size] for size in range(0, len(whole), 211)]
    damaged += [whole[:at] + b"\xff" + whole[at + 1 :] for at in range(0, len(whole), 7)]
    for content in damaged:
        cache.write_bytes(content)
        assert load_task(dataset, 0, data).fingerprint == expected


@pytest.mark.slow
def test_processes_share_one_download(host, dataset, tmp_path):
    data = data_settings(tmp_path, "url")
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        tasks = list(pool.map(load_task, [dataset] * 3, [0] * 3, [data] * 3))
    assert len({task.fingerprint for task in tasks}) == 1
    assert host.requests == ["/toy.data"]


@pytest.mark.parametrize(
    "setting", [{"routes": ["ftp"]}, {"routes": "url"}, {"routes": []}, {"timeout": 0}]
)
def test_a_bad_setting_is_named(tmp_path, setting):
    with pytest.raises(InputError, match=f"data.{next(iter(setting))}"):
        parse_data({"data": configs().base["data"] | setting})


def test_a_source_name_cannot_leave_the_data_folder(tmp_path):
    with pytest.raises(InputError, match="cannot be called"):
        check_dataset(toy_dataset(name="../toy"))
