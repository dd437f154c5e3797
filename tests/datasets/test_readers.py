import bz2
import gzip
import io
import lzma
import shutil
import struct
import tarfile
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support.data_host import TOY_FILE

from selfbound.errors import InputError
from selfbound.experiments.datasets import unpacking
from selfbound.experiments.datasets.formats import parse, read_idx

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
IMAGES = arrays(np.uint8, array_shapes(max_dims=3, max_side=4))


def as_idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


@st.composite
def mutated(draw, content):
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(content)))
        content = (
            content[:at] + draw(st.binary(max_size=4)) + content[at + draw(st.integers(0, 4)) :]
        )
    return content


@seeded
@given(IMAGES, st.data())
def test_idx_gives_the_array_that_the_bytes_describe_or_refuses(array, data):
    assert np.array_equal(read_idx(as_idx(array)), array)
    content = data.draw(mutated(as_idx(array)))
    with suppress(InputError):
        assert as_idx(read_idx(content)) == content


def test_idx_refuses_every_truncation_and_a_huge_announced_shape():
    whole = as_idx(np.ones((2, 2, 2), np.uint8))
    for content in [*(whole[:size] for size in range(len(whole))), whole[:4] + b"\xff" * 20]:
        with pytest.raises(InputError):
            read_idx(content)


def test_images_and_labels_must_be_as_many():
    files = [as_idx(np.ones(shape, np.uint8)) for shape in [(3, 2, 2), (2,)]]
    with pytest.raises(InputError, match="3 rows of features and 2 labels"):
        parse(files, {"format": "idx"})


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("text", TOY_FILE[:60]),
        ("libsvm", b"1 1:0.5 3:2\n-1 2:1\n"),
        ("arff", b"@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n1,a\n2,b\n"),
    ],
)
@pytest.mark.filterwarnings("ignore:the file is not UTF-8")
@seeded
@given(data=st.data())
def test_a_mangled_file_is_refused_unless_it_holds_the_same_rows(kind, content, data):
    layout = {"format": kind, "label": -1}
    expected = parse([content], layout)
    with suppress(InputError):
        rows = parse([data.draw(mutated(content))], layout, expected.fingerprint)
        assert np.array_equal(rows.numbers, expected.numbers)


def test_libsvm_copies_may_differ_in_line_ends_label_codes_digits_and_extra_features():
    layout = {"format": "libsvm", "indicators": True, "features": 2, "relabel": {"-1": "0"}}
    ours = parse([b"1 1:0.18257\n", b"0 2:0.18257\n"], layout)
    theirs = parse([b"+1 1:0.182574 3:1\r", b"-1 2:0.182574\r\n"], layout)
    assert ours.fingerprint == theirs.fingerprint


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"1 2000000000:1\n0 1:1\n", "limit of"),
        (b"0.3 1:1\n", "whole numbers"),
        (b"1 1:inf\n", "infinite"),
        (b"", "0 rows"),
    ],
)
def test_unusable_libsvm_files_are_refused(content, reason):
    with pytest.raises(InputError, match=reason):
        parse([content], {"format": "libsvm"})


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_decompression_is_limited_and_notices_truncation(compress, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_BYTES", 1000)
    assert unpacking.decompress(compress(TOY_FILE)) == TOY_FILE
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        unpacking.decompress(compress(bytes(1001)))
    with pytest.raises(InputError, match="cannot decompress"):
        unpacking.decompress(compress(TOY_FILE)[:-20])


@pytest.mark.skipif(not shutil.which("gzip"), reason="needs gzip")
def test_unix_compress_files_are_read():
    codes = sum(byte << 9 * position for position, byte in enumerate(b"1 2 3 4\n"))
    assert unpacking.decompress(b"\x1f\x9d\x90" + codes.to_bytes(9, "little")) == b"1 2 3 4\n"
    with pytest.raises(InputError, match="cannot decompress"):
        unpacking.decompress(b"\x1f\x9d\x90" + b"\xff" * 9)


def test_archives_write_nothing_follow_no_link_and_stop_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_BYTES", 5000)
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    (tmp_path / "outside").write_text("not the archive's")
    files = {"../escaped": b"x", "data": b"rows"}
    with zipfile.ZipFile("a.whl", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, body in {**files, "big": bytes(5001)}.items():
            archive.writestr(name, body)
    for path, content in {"a.tgz": files, "big.tgz": {"unwanted": bytes(5001), **files}}.items():
        with tarfile.open(path, "w:gz") as archive:
            link = tarfile.TarInfo("link")
            link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "outside")
            archive.addfile(link)
            for name, body in content.items():
                member = tarfile.TarInfo(name)
                member.size = len(body)
                archive.addfile(member, io.BytesIO(body))
    before = set(tmp_path.rglob("*"))
    for archive in ("a.whl", "a.tgz"):
        assert unpacking.read_members(tmp_path / "inner" / archive, list(files)) == [b"x", b"rows"]
    refused = [("a.tgz", "link", "lacks"), ("a.whl", "big", "limit"), ("big.tgz", "data", "limit")]
    for archive, member, reason in refused:
        with pytest.raises(InputError, match=reason):
            unpacking.read_members(tmp_path / "inner" / archive, [member])
    assert set(tmp_path.rglob("*")) == before
