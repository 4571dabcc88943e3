"""Pushing and loading a run, against a stand-in for the Hugging Face Hub on loopback."""

import base64
import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from visionclt import load_run

COMMIT = "c0ffee" + "0" * 34


class Hub(BaseHTTPRequestHandler):
    "One repository, `me/run`."

    def log_message(self, *_):
        pass

    def reply(self, content, status=200):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "X-Repo-Commit": COMMIT, "ETag": digest(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def do_POST(self):
        body, hub = self.rfile.read(int(self.headers["Content-Length"])), self.server
        url = f"http://{self.headers['Host']}/me/run"
        if self.path.endswith("/repos/create"):
            asked = json.loads(body)
            hub.private = bool(asked.get("private")) or asked.get("visibility") == "private"
            return self.reply({"url": url})
        if "/preupload/" in self.path:
            files = json.loads(body)["files"]
            return self.reply({"files": [file | {"uploadMode": "regular", "shouldIgnore": False} for file in files]})
        if "/commit/" in self.path:
            files = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
            hub.files |= {file["path"]: base64.b64decode(file["content"]) for file in files}
        self.reply({"commitUrl": f"{url}/commit/{COMMIT}", "commitOid": COMMIT})

    def do_GET(self):
        path, hub = self.path.partition("?")[0], self.server
        if "/resolve/" in path:
            return self.reply(hub.files[path.rpartition("/")[2]])
        if "/tree/" in path:
            return self.reply([dict(type="file", path=k, size=len(v), oid=digest(v)) for k, v in hub.files.items()])
        siblings = [{"rfilename": name} for name in hub.files]
        self.reply({"id": "me/run", "sha": COMMIT, "private": hub.private, "siblings": siblings})

    do_HEAD = do_GET


def digest(content):
    return hashlib.sha1(content).hexdigest()


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.private = {}, None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


SCRIPT = """
import sys, visionclt
visionclt.push_run(sys.argv[1], "me/run")
run = visionclt.load_run("me/run", model=sys.argv[2])
print(run.id, visionclt.explain(run, sys.argv[3], out="out").title)
"""


def test_a_run_goes_up_privately_without_photos_and_comes_back(hub, tiny, tmp_path):
    # The library reads its address once, on import.
    env = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "hf"), "HF_TOKEN": "test"}
    env |= {"HF_HUB_DISABLE_XET": "1", "HF_HUB_OFFLINE": "0", "NO_PROXY": "127.0.0.1"}
    line = [sys.executable, "-c", SCRIPT, tiny / "clt", tiny / "model", tiny / "images" / "red" / "000.png"]
    done = subprocess.run(line, env=os.environ | env, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.stdout.strip() == f"{load_run(tiny / 'clt').id} Instance circuit for red", done.stderr
    assert hub.private and b'load_run("me/run"' in hub.files["README.md"]
    assert not any(mark in content for content in hub.files.values() for mark in (b".png", os.fsencode(tiny)))
