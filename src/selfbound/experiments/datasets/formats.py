"""From the bytes of a source's files to its rows.

A *layout* (``source.layout`` in ``conf/``) describes the files. A mirror overrides the entries in
which it differs from upstream, so that every route gives the same rows.
"""

import io
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from selfbound.errors import InputError
from selfbound.experiments.datasets.rows import (
    MISSING,
    AbsentTargetError,
    Rows,
    TargetError,
    check_size,
)

Layout = Mapping[str, Any]


def parse(contents: Sequence[bytes], layout: Layout, fingerprint: str | None = None) -> Rows:
    """The rows of the files, one file after another; refused unless they match the fingerprint."""
    read = _READERS[layout["format"]]
    try:
        rows = read(contents, layout)
    except TargetError:
        raise
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise InputError(f"not readable as {layout['format']}: {error}".strip()) from error
    if fingerprint is not None and rows.fingerprint != fingerprint:
        raise InputError(
            f"not the recorded content ({len(rows.labels):,} rows, fingerprint {rows.fingerprint})"
        )
    return rows


def read_idx(content: bytes) -> np.ndarray:
    """MNIST's format: two zero bytes, the type 8, the number of axes, their sizes, the bytes."""
    if len(content) < 4 or content[:3] != b"\0\0\x08" or not 1 <= content[3] <= 3:
        raise InputError("no header for bytes on one to three axes")
    start = 4 + 4 * content[3]
    shape = [int.from_bytes(content[at : at + 4], "big") for at in range(4, start, 4)]
    if 0 in shape or len(content) != start + math.prod(shape):
        raise InputError(f"{len(content):,} bytes do not fit the announced shape {shape}")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def _idx(contents: Sequence[bytes], layout: Layout) -> Rows:
    """Image files and label files in turn."""
    arrays = [read_idx(content) for content in contents]
    images, labels = np.concatenate(arrays[::2]), np.concatenate(arrays[1::2])
    return Rows.build(images.reshape(len(images), -1), _label_names(labels, layout))


def _libsvm(contents: Sequence[bytes], layout: Layout) -> Rows:
    from sklearn.datasets import load_svmlight_file

    features, labels = load_svmlight_file(io.BytesIO(b"\n".join(contents)), dtype=np.float32)
    features = features[:, : layout.get("features")]
    check_size(*features.shape)
    if not np.array_equal(labels, labels.round()) or np.isinf(labels).any():
        raise InputError("the labels must be whole numbers that name classes")
    if layout.get("indicators"):
        features = features != 0
    return Rows.build(features.toarray(), _label_names(labels.astype(np.int64), layout))


def _text(contents: Sequence[bytes], layout: Layout) -> Rows:
    frames = [
        pd.read_csv(
            io.BytesIO(content),
            sep=layout.get("separator", ","),
            header=None,
            skiprows=layout.get("skip_lines", 0),
            comment=layout.get("comment"),
            quotechar=layout.get("quote", '"'),
            skipinitialspace=True,
            na_values=[MISSING, ""],
            keep_default_na=False,
            low_memory=False,
        )
        for content in contents
    ]
    return _from_columns(pd.concat(frames, ignore_index=True), layout)


def _rda(contents: Sequence[bytes], layout: Layout) -> Rows:
    import rdata

    parsed = rdata.parser.parse_data(contents[0], extension=".rda")
    (frame,) = rdata.conversion.convert(parsed, default_encoding="ascii").values()
    return _from_columns(frame, layout)


def _arff(contents: Sequence[bytes], layout: Layout) -> Rows:
    frame = _openml_frame(contents[0])
    if first := layout.get("test_rows_first"):
        frame = pd.concat([frame.iloc[first:], frame.iloc[:first]], ignore_index=True)
    return _from_columns(frame, layout)


def _described(contents: Sequence[bytes], layout: Layout) -> Rows:
    """Any OpenML file: columns keep their declared types, and the layout names the target."""
    target = layout["target"]
    frame = _openml_frame(contents[0])
    remedy = f"Set dataset.target to one of its columns: {_listed(list(frame.columns))}."
    if target not in frame:
        fault = "names no default target" if target is None else f"has no column {target!r}"
        raise AbsentTargetError(f"The data set {fault}. {remedy}")
    frame = frame.dropna(subset=[target])
    labels = frame[target]
    if labels.dtype.kind in "iuf":
        if (labels % 1 != 0).any() or labels.nunique() > max(10, len(labels) / 2):
            raise TargetError(f"The target {target!r} is not one column of classes. {remedy}")
        labels = labels.astype(np.int64).astype(str)
    features = frame.drop(columns=[target, *layout["ignore"]], errors="ignore")
    return Rows.from_frame(features, labels.to_numpy(dtype=object))


def _openml_frame(content: bytes) -> pd.DataFrame:
    """A Parquet or ARFF file. Dates become days since 1970, and all else but numbers text."""
    import pyarrow as pa
    import pyarrow.parquet

    from selfbound.tool.files.arff import read_arff

    if content.startswith(b"PAR1"):
        try:
            file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
            check_size(file.metadata.num_rows, file.metadata.num_columns)
            table = file.read()
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"a damaged Parquet file ({error})") from error
    else:
        table = read_arff(content)
        check_size(*table.shape)
    frame = table.to_pandas(date_as_object=False).reset_index(drop=True)
    for name, column in frame.items():
        if column.dtype.kind == "M":
            since = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
            frame[name] = since / pd.Timedelta(days=1)
        elif column.dtype.kind not in "iuf":
            frame[name] = column.astype(object).map(str, na_action="ignore").astype(object)
    return frame


def _listed(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 30 else [*names[:15], "…", *names[-15:]])


def _from_columns(frame: pd.DataFrame, layout: Layout) -> Rows:
    """Columns go by position, and hold numbers if all their cells can be read as such."""
    frame = frame.set_axis(range(frame.shape[1]), axis=1)
    if layout.get("drop_incomplete"):
        frame = frame.dropna()
    for column, codes in layout.get("recode", {}).items():
        frame[int(column)] = frame[int(column)].map(codes)
    labels = frame.pop(frame.columns[layout["label"]])
    features = frame.drop(columns=layout.get("drop", []))
    for column in features.select_dtypes(exclude="number"):
        with suppress(ValueError):
            features[column] = pd.to_numeric(features[column])
    return Rows.from_frame(features, _label_names(labels.to_numpy(), layout))


def _label_names(labels: np.ndarray, layout: Layout) -> np.ndarray:
    renamed = layout.get("relabel", {})
    names = (str(label).removesuffix(".0") for label in labels.tolist())
    return np.array([renamed.get(name, name) for name in names], dtype=object)


_READERS = {
    "idx": _idx,
    "libsvm": _libsvm,
    "text": _text,
    "rda": _rda,
    "arff": _arff,
    "OpenML data": _described,
}
