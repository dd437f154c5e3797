import gzip
import hashlib
import socket

import numpy as np
import pandas as pd
import pytest
from support.data_host import (
    SHARED_DATA,
    TOY_FILE,
    TOY_ROWS,
    configured,
    data_settings,
    toy_dataset,
)

from selfbound.errors import InputError
from selfbound.experiments.datasets.formats import parse, read_idx
from selfbound.experiments.datasets.loading import download, load_task
from selfbound.experiments.datasets.routes import DownloadError

DESCRIPTION = "/api/v1/xml/data/7"
FILE = "/data/v1/download/7/toy.arff"
HEADER = (
    b"@relation toy\n@attribute x real\n@attribute w {c,b,a}\n@attribute class {yes,no}\n@data\n"
)


def publish(host, folder, arff, extra="", target="class", **settings):
    host.files[FILE] = arff
    if target:
        extra += f"<oml:default_target_attribute>{target}</oml:default_target_attribute>"
    host.files[DESCRIPTION] = f"""<oml:data_set_description xmlns:oml="http://openml.org/openml">
        <oml:id>7</oml:id><oml:name>toy</oml:name><oml:version>1</oml:version>
        <oml:format>ARFF</oml:format><oml:url>{host.url}{FILE}</oml:url>
        {extra}
        <oml:md5_checksum>{hashlib.md5(arff).hexdigest()}</oml:md5_checksum>
        </oml:data_set_description>""".encode()
    return data_settings(folder, "url", "openml", openml_server=f"{host.url}/api/v1/xml") | settings


def test_openml_serves_when_upstream_fails_and_is_retried_when_busy(host, tmp_path):
    data = publish(host, tmp_path, HEADER + TOY_FILE)
    host.faults = {FILE: ["503"], DESCRIPTION: ["hang up"]}
    task = load_task(toy_dataset(urls=[f"{host.url}/"], openml={"id": 7}), 0, data)
    assert task.X_train.shape == (20, 4)
    assert host.requests == ["/toy.data", DESCRIPTION, DESCRIPTION, FILE, FILE]


@pytest.mark.parametrize(
    ("path", "fault", "reason"),
    [
        (DESCRIPTION, "error page", "gave no description"),
        (FILE, "half a file", "checksum"),
        (DESCRIPTION, "503", "503"),
        (FILE, "no answer", "no answer within"),
    ],
)
def test_a_bad_answer_is_named_and_leaves_nothing(host, tmp_path, path, fault, reason):
    data = publish(
        host, tmp_path, HEADER + TOY_FILE, attempts=1, timeout=1 if fault == "no answer" else 30
    )
    host.faults[path] = [fault] * 5
    with pytest.raises(DownloadError, match=reason):
        download(toy_dataset(openml={"id": 7}), data)
    assert host.requests.count(path) == 1
    assert {path.suffix for path in (tmp_path / "toy").iterdir()} <= {".lock"}


def test_any_openml_set_loads_by_id_and_then_from_the_cache(host, tmp_path):
    arff = b"""@relation toy
        @attribute id integer\n@attribute class {1,2,3}\n@attribute x real\n@attribute zip {10,20}
        @data\n1,1,0.5,10\n2,2,?,20\n3,3,2.5,?\n4,?,1,10\n5,1,3,10\n6,2,4,20\n"""
    data = publish(host, tmp_path, arff, "<oml:row_id_attribute>id</oml:row_id_attribute>")
    dataset = configured("dataset", "openml", "dataset.id=7")
    task = load_task(dataset, 0, data)
    rows = np.column_stack([[*task.y_train, *task.y_test], [*task.X_train, *task.X_test]])
    # class, x, x is missing, then zip as 10, 20 and missing
    assert sorted(rows.tolist()) == [
        [0, 0.5, 0, 1, 0, 0],
        [0, 3, 0, 1, 0, 0],
        [1, 0, 1, 0, 1, 0],
        [1, 4, 0, 0, 1, 0],
        [2, 2.5, 0, 0, 0, 1],
    ]
    assert load_task(dataset, 0, data).fingerprint == task.fingerprint
    assert host.requests == [DESCRIPTION, FILE]


def test_sparse_files_are_read_and_regression_is_refused():
    sparse = HEADER + b"{0 1.5, 2 no}\n{1 a}\n"
    rows = parse([sparse], {"format": "OpenML data", "target": "class", "ignore": []})
    assert rows.numbers.tolist() == [[1.5], [0]]
    assert rows.words[rows.labels].tolist() == ["no", "yes"]
    with pytest.raises(InputError, match="not one column of classes"):
        parse([sparse], {"format": "OpenML data", "target": "x", "ignore": []})


DATED = b"""% a comment
@relation toy % another
@attribute\t'day % one' date "dd/MM/yyyy" % when
@attribute moment DATE
@attribute share {10%,'a % b'}% of what
@attribute grade integer % 20200101 or the next
@data
02/01/1970,1970-01-01T12:00:00,10%,20200101 % the first row
?,1970-01-03T00:00:00,'a % b',20200102
"""


def test_comments_dates_and_whole_number_targets_are_read_alike_from_arff_and_parquet():
    layout = {"format": "OpenML data", "target": "grade", "ignore": []}
    rows = parse([DATED], layout)
    assert np.array_equal(rows.numbers, [[1, 0.5], [np.nan, 2]], equal_nan=True)
    assert rows.words[rows.categories[:, 0]].tolist() == ["10%", "a % b"]
    assert rows.words[rows.labels].tolist() == ["20200101", "20200102"]
    frame = pd.DataFrame(
        {
            "day": pd.to_datetime(["1970-01-02", None]).date,
            "moment": pd.to_datetime(["1970-01-01 12:00", "1970-01-03 00:00"]),
            "share": pd.Categorical(["10%", "a % b"]),
            "grade": [20200101, 20200102],
        }
    ).set_axis([7, 3])
    assert parse([frame.to_parquet()], layout).fingerprint == rows.fingerprint


@pytest.mark.parametrize("whole", [True, False])
def test_parquet_comes_first_and_arff_stands_in(host, tmp_path, whole):
    parquet = pd.DataFrame(TOY_ROWS, columns=["x", "w", "class"]).to_parquet()
    host.files["/toy.pq"] = parquet if whole else parquet[:200]
    address = f"<oml:parquet_url>{host.url}/toy.pq</oml:parquet_url>"
    download(toy_dataset(openml={"id": 7}), publish(host, tmp_path, HEADER + TOY_FILE, address))
    assert host.requests == [DESCRIPTION, "/toy.pq", *([] if whole else [FILE])]


def test_the_target_can_be_named_and_each_has_its_own_rows(host, tmp_path):
    data = publish(host, tmp_path, HEADER + TOY_FILE, target=None)
    with pytest.raises(InputError, match=r"no default target\. Set dataset\.target.*x, w, class"):
        download(configured("dataset", "openml", "dataset.id=7"), data)
    for target, classes in (("w", {0, 1, 2}), ("class", {-1, 1})):
        dataset = configured("dataset", "openml", "dataset.id=7", f"dataset.target={target}")
        assert set(load_task(dataset, 0, data).y_train) == classes


def test_a_target_that_the_parquet_file_omits_is_taken_from_the_arff_file(host, tmp_path):
    frame = pd.DataFrame(TOY_ROWS, columns=["x", "w", "class"])
    host.files["/toy.pq"] = frame.drop(columns="w").to_parquet()
    extra = f"<oml:parquet_url>{host.url}/toy.pq</oml:parquet_url>"
    extra += "<oml:ignore_attribute>w</oml:ignore_attribute>"
    data = publish(host, tmp_path, HEADER + TOY_FILE, extra)
    task = load_task(configured("dataset", "openml", "dataset.id=7", "dataset.target=w"), 0, data)
    assert task.class_names == ("a", "b", "c")
    host.requests.clear()
    with pytest.raises(InputError, match="not one column of classes"):
        download(configured("dataset", "openml", "dataset.id=7", "dataset.target=x"), data)
    assert FILE not in host.requests


def test_a_server_out_of_reach_is_named_with_the_systems_own_cause(tmp_path):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        server = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        data = data_settings(tmp_path, "openml", openml_server=server)
        try:
            raise FileNotFoundError("an earlier, unrelated error")
        except FileNotFoundError:
            with pytest.raises(DownloadError, match=r"connect to 127\.0\.0\.1: .*refused"):
                download(toy_dataset(openml={"id": 7}), data)


def test_openmls_own_reason_is_passed_on(host, tmp_path):
    data = publish(host, tmp_path, b"")
    host.faults[DESCRIPTION] = ["unknown id"]
    with pytest.raises(DownloadError, match=r"HTTP 412.*Unknown dataset"):
        download(toy_dataset(openml={"id": 7}), data)


def test_a_file_that_cannot_be_read_is_not_blamed_on_the_network(host, tmp_path):
    data = publish(host, tmp_path, HEADER + b"1,2,3,4\n")
    with pytest.raises(InputError, match=r"was downloaded, but .*line 6.*dataset=csv"):
        download(configured("dataset", "openml", "dataset.id=7"), data)


def as_arff(rows):
    columns = [set(column) - {"?"} for column in zip(*rows, strict=True)]
    kinds = ["{" + ",".join(values) + "}" if len(values) < 45 else "real" for values in columns]
    header = [f"@attribute a{number} {kind}" for number, kind in enumerate(kinds)]
    return "\n".join(["@relation r", *header, "@data", *map(",".join, rows)]).encode()


@pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="needs the raw files")
@pytest.mark.parametrize("name", ["credit", "heart", "tictactoe", "usvotes", "adult"])
def test_files_arranged_as_on_openml_give_the_recorded_rows(name):
    source = configured("dataset", name)["source"]
    text = "".join((SHARED_DATA / name / file).read_text() for file in source["files"][::-1])
    rows = [
        line.rstrip(".").replace(" ", "").split(",") for line in text.split("\n") if "," in line
    ]
    if name == "usvotes":
        rows = [[*row[1:], row[0]] for row in rows]
    layout = {**source["layout"], "format": "arff", **source["openml"].get("layout", {})}
    assert parse([as_arff(rows)], layout).fingerprint == source["fingerprint"]


@pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="needs the raw files")
@pytest.mark.parametrize("name", ["autos", "credit_g", "kc1", "soybean"])
def test_the_openml_tables_give_the_same_rows_as_csv_and_as_arff(name):
    source = configured("dataset", f"openml_{name}")["source"]
    content = (SHARED_DATA / "openml" / source["files"][0]).read_bytes()
    assert parse([content], source["layout"]).fingerprint == source["fingerprint"]
    lines = content.decode().splitlines()[1:]
    arff = as_arff([[cell.strip() or "?" for cell in line.split(",")] for line in lines])
    layout = {**source["layout"], "format": "arff"}
    assert parse([arff], layout).fingerprint == source["fingerprint"]


@pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="needs the raw files")
def test_images_as_arff_equal_images_as_idx():
    source = configured("dataset", "mnist")["source"]
    files = [gzip.decompress((SHARED_DATA / "mnist" / f).read_bytes()) for f in source["files"][2:]]
    images, labels = (read_idx(file)[:50] for file in files)
    table = np.column_stack([images.reshape(50, -1), labels]).astype(str).tolist()
    rows = parse([as_arff(table)], {"format": "arff", **source["openml"]["layout"]})
    expected = parse(files, source["layout"])
    assert rows.numbers.dtype == expected.numbers.dtype
    assert np.array_equal(rows.numbers, expected.numbers[:50])
    assert np.array_equal(rows.words[rows.labels], expected.words[expected.labels[:50]])
