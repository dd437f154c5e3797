"""The real pip, apt and npm, each pointed by its own settings at a mirror on this machine."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from support.data_host import TOY_FILE, data_settings, toy_dataset

from selfbound.experiments.datasets.loading import download, load_task
from selfbound.experiments.datasets.routes import DownloadError

pytestmark = pytest.mark.slow


def tarball(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, body in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(body)
            archive.addfile(member, io.BytesIO(body))
    return content.getvalue()


def pinned(manager, request, file, content, member="toy.data"):
    sha256 = hashlib.sha256(content).hexdigest()
    package = {"manager": manager, "request": [request], "file": file, "sha256": sha256}
    return toy_dataset(package=package | {"members": [member]})


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    path = tmp_path / "toy-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("toy.data", TOY_FILE)
        archive.writestr("toy-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        archive.writestr(
            "toy-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: toy\nVersion: 1.0\n"
        )
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    return path


def test_pip_fetches_a_wheel_once_and_again_if_it_is_damaged(wheel, tmp_path):
    dataset = pinned("pip", "toy==1.0", wheel.name, wheel.read_bytes())
    data = data_settings(tmp_path / "data", "package")
    kept = tmp_path / "data/packages" / wheel.name
    kept.parent.mkdir(parents=True)
    kept.write_bytes(wheel.read_bytes()[:100])
    first = load_task(dataset, 0, data)
    wheel.unlink()
    dataset["source"]["name"] = "sibling"
    assert load_task(dataset, 0, data).fingerprint == first.fingerprint


def test_a_package_with_another_hash_is_not_kept(wheel, tmp_path):
    dataset = pinned("pip", "toy==1.0", wheel.name, b"something else")
    with pytest.raises(DownloadError, match="no file with the SHA-256"):
        download(dataset, data_settings(tmp_path / "data", "package"))
    assert not list((tmp_path / "data").rglob("*.whl"))


def test_a_missing_package_manager_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DownloadError, match="npm is not installed"):
        download(pinned("npm", "toy@1", "toy-1.tgz", b""), data_settings(tmp_path, "package"))


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_npm_runs_no_script_of_the_package(host, tmp_path, monkeypatch):
    scripts = dict.fromkeys(["prepare", "prepack", "install"], f"touch '{tmp_path}/ran'")
    manifest = {"name": "toy", "version": "1.0.0", "scripts": scripts}
    content = tarball(
        {"package/package.json": json.dumps(manifest).encode(), "package/toy.data": TOY_FILE}
    )
    version = manifest | {"dist": {"tarball": f"{host.url}/toy.tgz"}}
    host.files["/toy"] = json.dumps({"name": "toy", "versions": {"1.0.0": version}}).encode()
    host.files["/toy.tgz"] = content
    for name in [name for name in os.environ if name.lower().startswith("npm_config_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("npm_config_registry", host.url)
    monkeypatch.setenv("npm_config_noproxy", "127.0.0.1")
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "cache"))
    dataset = pinned("npm", "toy@1.0.0", "toy-1.0.0.tgz", content, "package/toy.data")
    assert len(load_task(dataset, 0, data_settings(tmp_path, "package")).y_test) == 20
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")
def test_apt_needs_no_system_lists_and_leaves_the_system_alone(host, tmp_path, monkeypatch):
    (tmp_path / "toy/DEBIAN").mkdir(parents=True, mode=0o755)
    (tmp_path / "toy/DEBIAN/control").write_text("Package: toy\nVersion: 1\nArchitecture: all\n")
    (tmp_path / "toy/toy.data").write_bytes(TOY_FILE)
    subprocess.run(["dpkg-deb", "--build", tmp_path / "toy", tmp_path / "toy.deb"], check=True)
    deb = (tmp_path / "toy.deb").read_bytes()
    host.files["/toy.deb"] = deb
    host.files["/./Packages"] = (
        "Package: toy\nVersion: 1\nArchitecture: all\nFilename: toy.deb\n"
        f"Size: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n"
    ).encode()
    system = tmp_path / "system"
    for folder in ("lists", "apt.conf.d", "sources.list.d"):
        (system / folder).mkdir(parents=True)
    sources = [f"deb [trusted=yes] {host.url}{path} ./\n" for path in ("/dead", "")]
    (system / "sources.list").write_text("".join(sources))
    (system / "settings").write_text(
        f'Dir::Etc "{system}"; Dir::State::Lists "{system}/lists"; Dir::Cache "{system}/lists";\n'
        f'APT::Update::Pre-Invoke {{"touch {tmp_path}/ran";}}; Acquire::http::Proxy "DIRECT";\n'
    )
    monkeypatch.setenv("APT_CONFIG", str(system / "settings"))
    dataset = pinned("apt", "toy=1", "toy_1_all.deb", deb)
    assert len(load_task(dataset, 0, data_settings(tmp_path, "package")).y_test) == 20
    assert not list((system / "lists").glob("*Packages*"))
    assert not (tmp_path / "ran").exists()
