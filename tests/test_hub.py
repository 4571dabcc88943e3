"""Pushing and loading a run, against a stand-in for the Hugging Face Hub on loopback."""

import base64
import hashlib
import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import HfApi, close_session, constants, hf_api

from visionclt import explain, load_run, name_concept, push_run, train
from visionclt.testing.models import tiny_model

COMMIT = "c0ffee" + "0" * 34
NEWER = "decade" + "0" * 34


class Hub(BaseHTTPRequestHandler):
    "One repository, `me/run`."

    def log_message(self, *_):
        pass

    def reply(self, content, status=200, commit=COMMIT, error=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "X-Repo-Commit": commit, "ETag": digest(body)}.items():
            self.send_header(name, str(value))
        if error:
            self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.server.cuts_short and self.path.endswith(self.server.cuts_short):
            body = b""
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        hub = self.server
        if hub.hangs_up_on and hub.hangs_up_on in self.path:
            return None
        url = f"http://{self.headers['Host']}/me/run"
        if self.path.endswith("/repos/create"):
            if hub.private is not None:
                return self.reply({"url": url, "error": "It exists."}, 409)
            hub.private = is_private(body)
            return self.reply({"url": url})
        if "/preupload/" in self.path:
            files = json.loads(body)["files"]
            return self.reply({"files": [file | {"uploadMode": "regular", "shouldIgnore": False} for file in files]})
        if "/commit/" in self.path:
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    hub.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                if line["key"] == "deletedFile":
                    del hub.files[line["value"]["path"]]
        self.reply({"commitUrl": f"{url}/commit/{COMMIT}", "commitOid": COMMIT})

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.locked:
            return self.reply({"error": "Not allowed."}, 403)
        self.server.private = is_private(body)
        self.reply({})

    def do_GET(self):
        path = self.path.partition("?")[0]
        hub = self.server
        if "/resolve/" in path:
            revision, name = path.split("/")[-2:]
            files = hub.newer if revision == "main" and hub.newer else hub.files
            if hub.gated or name not in files:
                return self.reply({}, *((401, COMMIT, "GatedRepo") if hub.gated else (404, COMMIT, "EntryNotFound")))
            return self.reply(files[name], commit=NEWER if files is hub.newer else COMMIT)
        if "/tree/" in path:
            return self.reply([dict(type="file", path=k, size=len(v), oid=digest(v)) for k, v in hub.files.items()])
        siblings = [{"rfilename": name} for name in hub.files]
        self.reply({"id": "me/run", "sha": COMMIT, "private": hub.private, "siblings": siblings})

    do_HEAD = do_GET


def digest(content):
    return hashlib.sha1(content).hexdigest()


def is_private(body):
    asked = json.loads(body)
    return bool(asked.get("private")) or asked.get("visibility") == "private"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        vars(server).update(
            files={}, private=None, locked=False, hangs_up_on=None, gated=False, cuts_short=None, newer={}
        )
        address = f"http://127.0.0.1:{server.server_port}"
        # The library reads its environment once, on import.
        settings = {"ENDPOINT": address, "HF_HUB_CACHE": str(tmp_path / "hf")}
        settings["HUGGINGFACE_CO_URL_TEMPLATE"] = address + "/{repo_id}/resolve/{revision}/{filename}"
        for name, value in (settings | {"HF_HUB_DISABLE_XET": True, "HF_HUB_OFFLINE": False}).items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        monkeypatch.setattr("transformers.utils.hub._hf_api", HfApi(address))
        monkeypatch.setenv("HF_TOKEN", "test")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        close_session()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
        close_session()


def test_a_run_goes_up_privately_without_photos_and_comes_back(hub, tiny):
    push_run(tiny / "clt", "me/run")
    run = load_run("hf:me/run", model=tiny / "model")
    assert run.id == load_run(tiny / "clt").id
    with pytest.warns(match="top images are left out"):
        assert explain(run, tiny / "images/red/000.png", out="out").title == "Instance circuit for red"
    assert hub.private and b'load_run("hf:me/run"' in hub.files["README.md"]
    assert not any(mark in content for content in hub.files.values() for mark in (b".png", os.fsencode(tiny)))


def test_a_second_push_leaves_nothing_of_the_first(hub, tiny, tmp_path):
    push_run(tiny / "clt", "me/run")
    alone = set(hub.files)
    name_concept(named := shutil.copytree(tiny / "clt", tmp_path / "named"), "L0/1", "mine")
    push_run(named, "me/run")
    assert set(hub.files) == alone | {"names.json"}
    hub.files |= {"head.safetensors": b"the first run's", "LICENSE": b"mine", "notes.safetensors": b"mine"}
    push_run(tiny / "clt", "me/run")
    assert set(hub.files) == alone | {"LICENSE", "notes.safetensors"}


def test_another_models_repository_is_left_alone(hub, tiny, refused):
    hub.private = True
    hub.files = {"config.json": b"mine"}
    assert "config.json would be lost" in refused("push", tiny / "clt", "me/run")
    assert hub.files == {"config.json": b"mine"}


def test_public_means_public(hub, tiny, cli):
    push = "push", tiny / "clt", "me/run"
    assert cli(*push).status == 0 and hub.private
    hub.locked = True
    status, _, stderr = cli(*push, "--public")
    assert status == 2 and "still private" in stderr and hub.private
    hub.locked = False
    assert cli(*push, "--public").status == 0 and hub.private is False
    assert "exists and is public" in cli(*push).stderr


@pytest.mark.parametrize("step", ["/repos/create", "/commit/"])
def test_a_network_failure_is_one_line(hub, tiny, refused, step):
    hub.hangs_up_on = step
    assert "Check the network" in refused("push", tiny / "clt", "me/run")
    assert not hub.files


def test_a_mistyped_folder_is_not_fetched(hub, tiny, refused):
    push_run(tiny / "clt", "me/run")
    assert "There is no run at me/run" in refused("evaluate", "me/run", "--images", tiny / "images")


def files_of(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_run_opens_with_its_own_revision_after_the_model_has_changed(hub, tiny, tmp_path):
    hub.files = files_of(tiny / "model")
    run = train(model="me/run", images=tiny / "images", out="run", features=16, l0=2, tokens=500)
    hub.newer = files_of(tiny_model(tmp_path / "newer", seed=1))
    shutil.rmtree(tmp_path / "hf")
    assert load_run("run").backbone.fingerprint == run.backbone.fingerprint


@pytest.mark.parametrize("fault, said", [({"gated": True}, "is gated"), ({"cuts_short": ".safetensors"}, "broke off")])
def test_a_model_that_cannot_be_fetched_is_one_line(hub, tiny, refused, monkeypatch, fault, said):
    vars(hub).update(fault, files=files_of(tiny / "model"))
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    assert said in refused("train", "--model", "me/run", "--images", tiny / "images", "--out", "run")
