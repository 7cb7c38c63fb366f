"""The model hub is a loopback stand-in whose downloads can break off."""

import hashlib

import pytest

from crimescape import InputError, ServiceError
from crimescape.streetview.vision.hub import model_folder

COMMIT = "c" * 40
FILES = {
    "config.json": b"{}",
    "preprocessor_config.json": b'{"size": 64}',
    "model-00001-of-00002.safetensors": b"first" * 20,
    "model-00002-of-00002.safetensors": b"second" * 20,
}


@pytest.fixture
def hub(serve, monkeypatch, tmp_path):
    constants = pytest.importorskip("huggingface_hub.constants")
    cut = set()

    def answer(request):
        if "maker/model" not in request.path:
            return 404, {"error": "Repository not found"}, {"X-Error-Code": "RepoNotFound"}
        if "/tree/" in request.path:
            return 200, [
                {"type": "file", "path": name, "size": len(content), "oid": digest(content)}
                for name, content in FILES.items()
            ]
        if request.path.startswith("/api/"):
            files = [{"rfilename": name} for name in FILES]
            return 200, {"id": "maker/model", "sha": COMMIT, "siblings": files}
        name = request.path.rpartition("/")[2]
        content = FILES[name]
        facts = {"X-Repo-Commit": COMMIT, "ETag": digest(content), "Content-Length": len(content)}
        return 200, b"" if name in cut else content, facts

    def digest(content):
        return hashlib.sha1(content).hexdigest()

    url = serve(answer).url
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr("time.sleep", lambda _: None)
    return cut


@pytest.mark.parametrize("name", ["preprocessor_config.json", "model-00002-of-00002.safetensors"])
def test_a_cut_download_is_an_error_and_is_never_taken_for_the_model(hub, name):
    hub.add(name)
    with pytest.raises(ServiceError, match="could not be downloaded"):
        model_folder("maker/model", download=True)
    with pytest.raises(InputError, match="--download"):
        model_folder("maker/model", download=False)
    hub.clear()
    folder = model_folder("maker/model", download=True)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == FILES
    assert model_folder("maker/model", download=False) == folder


def test_an_unknown_model_is_named(hub):
    with pytest.raises(ServiceError, match="maker/other"):
        model_folder("maker/other", download=True)
