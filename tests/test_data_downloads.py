"""Downloads, against a server on loopback that drops connections and sends bad files."""

import hashlib
import io
import random
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from visionclt.data import samples
from visionclt.data.samples import Archive, fetch, laptop_data
from visionclt.errors import InputError
from visionclt.reproduce.profiles import load_profile
from visionclt.reproduce.sources import locate_dataset

PHOTO = random.Random(0).randbytes(400_000)


def archive(name="set/train/a.jpg", kind=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.type, member.size, member.linkname = kind, len(PHOTO) * (kind == tarfile.REGTYPE), "elsewhere"
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as tar:
        tar.addfile(member, io.BytesIO(PHOTO))
    return file.getvalue()


def pinned(server):
    return Archive(server.url, f"sha256:{hashlib.sha256(server.content).hexdigest()}")


class Handler(BaseHTTPRequestHandler):
    "Follows the server's `plan`: an error status, or how many bytes to send before hanging up."

    def do_GET(self):
        server = self.server
        server.requests += 1
        step = server.plan.pop(0) if server.plan else None
        if step in (404, 503):
            return self.send_error(step)
        self.send_response(200)
        self.send_header("Content-Length", str(len(server.content)))
        self.end_headers()
        self.wfile.write(server.content[:step])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content = archive()
        server.plan = []
        server.requests = 0
        server.url = f"http://127.0.0.1:{server.server_port}/set.tgz"
        server.archive = pinned(server)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("step, cause", [(2**17, "connection failed or dropped"), (503, "HTTP 503")])
def test_a_failed_download_leaves_nothing_and_can_be_repeated(server, tmp_path, step, cause):
    server.plan = [step]
    with pytest.raises(InputError, match=f"{cause}.*Run again"):
        fetch(server.archive, tmp_path / "set")
    assert not (tmp_path / "set").exists()
    assert (fetch(server.archive, tmp_path / "set") / "train/a.jpg").read_bytes() == PHOTO
    assert not list(tmp_path.rglob("*.tgz"))


def test_a_stop_while_unpacking_keeps_the_download(server, tmp_path, monkeypatch):
    def stop(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(samples.shutil, "copyfileobj", stop)
        fetch(server.archive, tmp_path / "set")
    assert (fetch(server.archive, tmp_path / "set") / "train/a.jpg").read_bytes() == PHOTO
    assert server.requests == 1


def test_a_damaged_download_is_discarded(server, tmp_path):
    source, whole = server.archive, server.content
    server.content = whole[:200_000] + bytes([whole[200_000] ^ 1]) + whole[200_001:]
    with pytest.raises(InputError, match="checksum"):
        fetch(source, tmp_path / "set")
    server.content = whole
    assert (fetch(source, tmp_path / "set") / "train/a.jpg").read_bytes() == PHOTO


@pytest.mark.parametrize("entry", [("set/../stray",), ("set\\..\\stray",), ("set/stray", tarfile.SYMTYPE)])
def test_nothing_is_unpacked_outside_the_folder(server, tmp_path, entry):
    server.content = archive(*entry)
    with pytest.raises(InputError, match="unsafe"):
        fetch(pinned(server), tmp_path / "set")
    assert not list(tmp_path.rglob("*stray")) and not (tmp_path / "set").exists()


def test_laptop_data_is_fetched_once_and_only_when_it_is_read(server, tmp_path, monkeypatch):
    monkeypatch.setattr(samples, "ARCHIVES", dict.fromkeys(samples.ARCHIVES, server.archive))
    monkeypatch.setenv("VISIONCLT_CACHE", str(tmp_path))
    profile = load_profile("laptop")
    assert (locate_dataset(profile, "train") / "a.jpg").exists()
    assert locate_dataset(profile, "test") == tmp_path / "data/imagenet/val"
    assert not laptop_data("waterbirds", download=False).exists() and server.requests == 1
    assert laptop_data("waterbirds").is_dir() and server.requests == 2
