"""Downloads, against a server on loopback that drops connections and sends bad files."""

import hashlib
import io
import random
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from visionclt.data import downloads
from visionclt.data.downloads import Archive, fetch, laptop_data
from visionclt.errors import InputError

PHOTO = random.Random(0).randbytes(400_000)


def archive(name="set/train/a.jpg", kind=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.type, member.size, member.linkname = kind, len(PHOTO) * (kind == tarfile.REGTYPE), "elsewhere"
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as tar:
        tar.addfile(member, io.BytesIO(PHOTO))
    return file.getvalue()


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
        server.archive = Archive(server.url, hashlib.md5(server.content).hexdigest())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("step, cause", [(2**17, "ChunkedEncodingError"), (503, "HTTP 503")])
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
        patch.setattr(downloads.shutil, "copyfileobj", stop)
        fetch(server.archive, tmp_path / "set")
    assert (fetch(server.archive, tmp_path / "set") / "train/a.jpg").read_bytes() == PHOTO
    assert server.requests == 1


@pytest.mark.parametrize("published, message", [(True, "MD5"), (False, "CRC")])
def test_a_damaged_download_is_discarded(server, tmp_path, published, message):
    source, whole = server.archive if published else Archive(server.url, None), server.content
    server.content = whole[:200_000] + bytes([whole[200_000] ^ 1]) + whole[200_001:]
    with pytest.raises(InputError, match=message):
        fetch(source, tmp_path / "set")
    server.content = whole
    assert (fetch(source, tmp_path / "set") / "train/a.jpg").read_bytes() == PHOTO


@pytest.mark.parametrize("entry", [("set/../stray",), ("set\\..\\stray",), ("set/stray", tarfile.SYMTYPE)])
def test_nothing_is_unpacked_outside_the_folder(server, tmp_path, entry):
    server.content = archive(*entry)
    with pytest.raises(InputError, match="unsafe"):
        fetch(Archive(server.url, None), tmp_path / "set")
    assert not list(tmp_path.rglob("*stray")) and not (tmp_path / "set").exists()


def test_laptop_data_is_fetched_once(server, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "ARCHIVES", dict.fromkeys(downloads.ARCHIVES, server.archive))
    assert laptop_data(tmp_path) == laptop_data(tmp_path) and server.requests == 2
    assert (tmp_path / "imagenet/train/a.jpg").exists() and (tmp_path / "waterbirds").is_dir()
