import json
import re
import subprocess
import sys
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import SHARED, needs_shared_data
from hypothesis import given, strategies as st
from PIL import Image
from sklearn.metrics import jaccard_score

import crimescape
from crimescape.streetview.sources.classes import CLASSES, NO_CLASS, map_for, shipped_maps
from crimescape.streetview.vision import batches
from crimescape.streetview.vision.engine import Engine, shares_of
from crimescape.streetview.vision.pictures import view_of
from crimescape.streetview.vision.quality import class_scores, confusion
from crimescape.streetview.vision.segmenters import find_segmenter
from crimescape.workspace.store import Store
from crimescape.workspace.street_shares import stored_shares


@pytest.fixture
def photographed(street, tmp_path, jpeg):
    """Twelve different red photos, the last of which is cut short."""
    (folder := tmp_path / "photos").mkdir()
    for number in range(12):
        content = jpeg((255 - number, 0, 0), east=10 + 20 * number)
        (folder / f"{number}.jpg").write_bytes(content[:-30] if number == 11 else content)
    crimescape.fetch_imagery(workspace=street, photos=folder)
    return street


@pytest.mark.parametrize("turn", [0, 45, 135, 180, 225, 315])
def test_a_view_of_a_panorama_is_a_pinhole_camera_s(turn):
    # Each pixel holds its own angles: red is the sine of the turn, and green the height.
    across, down = np.meshgrid(np.arange(1440) / 4 - 179.875, np.arange(720) / 4 - 89.875)
    colours = [
        127.5 + 127 * np.sin(np.radians(across)),
        127.5 + 2 * down.clip(-60, 60),
        127.5 + 127 * np.cos(np.radians(across)),
    ]
    view = (
        np.asarray(
            view_of(Image.fromarray(np.dstack(colours).round().astype(np.uint8)), turn, (200, 150))
        )
        - 127.5
    )
    right, below = np.meshgrid((np.arange(200) - 99.5) / 100, (np.arange(150) - 74.5) / 100)
    found = np.degrees(np.arctan2(view[..., 0], view[..., 2]))
    assert np.abs((found - turn - np.degrees(np.arctan(right)) + 180) % 360 - 180).max() < 1
    assert (
        np.abs(
            view[..., 1] / 2 - np.degrees(np.arcsin(below / np.sqrt(1 + right**2 + below**2)))
        ).max()
        < 1
    )


def test_shares_are_of_the_pixels_that_have_a_class():
    shares = shares_of(np.array([[0, 0, 0, 10], [NO_CLASS] * 4]))
    assert (shares[0], shares[10], shares.sum()) == (0.75, 0.25, 1)


@given(st.integers(0, 999))
def test_intersection_over_union_is_scikit_learn_s(seed):
    truth, found = np.random.default_rng(seed).choice([0, 2, 10, NO_CLASS], (2, 200))
    known = truth != NO_CLASS
    expected = jaccard_score(truth[known], found[known], labels=[0, 2, 10], average=None)
    assert class_scores(confusion(truth, found))["iou"].to_list() == pytest.approx(expected)


def test_label_maps_are_found_by_count_and_applied_by_number():
    assert [CLASSES[n] for n in map_for(150).lookup(150)[[1, 4, 6, 11]]] == [
        "building",
        "vegetation",
        "road",
        "sidewalk",
    ]
    assert map_for(19).lookup(19).tolist() == list(range(19))
    with pytest.raises(crimescape.InputError, match="--label-map"):
        map_for([f"garment {number}" for number in range(19)])


@needs_shared_data
def test_the_vistas_map_has_the_numbers_and_names_of_a_real_output():
    with (SHARED / "street/global_streetscapes/segmentation.csv").open() as file:
        names = file.readline().strip().split(",")[1:-1]
    assert map_for(names) is shipped_maps()["vistas"]
    assert map_for(names).lookup(names).tolist() == map_for(65).lookup(65).tolist()


@pytest.mark.parametrize("few", [0, 50])
def test_an_interrupted_run_segments_nothing_twice(
    few, photographed, by_colour, monkeypatch, one_worker
):
    done, segment = [], Engine.segment

    def watched(engine, source, turns):
        if len(done) == 5 and not stopped:
            stopped.append(True)
            raise KeyboardInterrupt
        done.append(source)
        return segment(engine, source, turns)

    stopped = []
    monkeypatch.setattr(Engine, "segment", watched)
    monkeypatch.setattr(batches, "ROUND", 4)
    monkeypatch.setattr(batches, "FEW", few)
    with pytest.raises(KeyboardInterrupt):
        crimescape.segment_imagery(workspace=photographed, **by_colour)
    assert stored_shares(Store(photographed)) is None
    crimescape.segment_imagery(workspace=photographed, **by_colour)
    result = crimescape.segment_imagery(workspace=photographed)
    assert len(done) == len(set(done)) == 12
    assert result.run["skipped"] == {"unreadable": 1}
    assert result["shares"]["building"].to_list() == [1] * 11
    assert stored_shares(Store(photographed)).columns == ["lon", "lat", *CLASSES]


def test_workers_segment_and_models_are_never_mixed(
    photographed, by_colour, write, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(batches, "FEW", 0)
        crimescape.segment_imagery(workspace=photographed, **by_colour)
    for number in range(8):
        (tmp_path / f"photos/{number}.jpg").unlink()
    other = write("Label;Class\n0;Wall\n1;\n")
    result = crimescape.segment_imagery(workspace=photographed, label_map=other)
    assert result["shares"]["wall", "building"].rows() == [(1, 0)] * 3
    assert result.run["skipped"] == {"missing": 8, "unreadable": 1}
    back = crimescape.segment_imagery(workspace=photographed, **by_colour)
    assert (back.run["segmented"], len(back["shares"])) == (0, 11)


def test_a_cluster_needs_none_of_this_machine_s_files(photographed, by_colour, monkeypatch):
    run_job, sent = batches.run_job, []

    def elsewhere(engine, job):
        sent.append(type(job.photo))
        return run_job(replace(engine, network=Path("nowhere.xml")), job)

    monkeypatch.setattr(batches.cluster, "on_the_cluster", lambda work, jobs: map(work, jobs))
    monkeypatch.setattr(batches, "run_job", elsewhere)
    monkeypatch.setattr(batches.cluster, "client", ContextVar("client", default="a stand-in"))
    shares = crimescape.segment_imagery(workspace=photographed, **by_colour)["shares"]
    assert shares["building"].to_list() == [1] * 11
    assert sent == [bytes] * 12


def test_shares_of_earlier_imagery_are_not_classified(
    photographed, by_colour, tmp_path, one_worker
):
    crimescape.segment_imagery(workspace=photographed, **by_colour)
    crimescape.fetch_imagery(workspace=photographed, photos=tmp_path / "photos/0.jpg", replace=True)
    with pytest.raises(crimescape.InputError, match="changed since"):
        crimescape.classify_places(workspace=photographed)


def test_without_the_extra_the_error_says_how_to_get_it(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    for arguments in (["segment"], ["train-segmenter", "photos"]):
        done = command("streetview", *arguments)
        assert done.status == 2
        assert 'pip install ".[vision]"' in done.err


def test_a_preset_prints_its_licence_and_is_not_downloaded_unasked(
    photographed, by_colour, command, monkeypatch, tmp_path
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.snapshot_download", pytest.fail)
    done = command("streetview", "segment", "-w", photographed, "--segmenter", "segformer")
    assert done.status == 2
    assert "research and evaluation only" in done.err
    assert "--download" in done.err


def test_openvino_s_telemetry_is_never_loaded(by_colour):
    script = (
        "import sys; from crimescape.streetview.vision.libraries import openvino; openvino();"
        "from openvino.tools.ovc import telemetry_utils as used;"
        "print(used.tm.__name__, [n for n in sys.modules if n.startswith('openvino_telemetry.')])"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert printed.stdout.split() == ["openvino.tools.ovc.telemetry_stub", "[]"]


@pytest.fixture
def torch():
    """On one thread, which is quickest for tiny networks."""
    torch = pytest.importorskip("torch")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield torch
    torch.set_num_threads(threads)


def tiny_model(architecture):
    """Random weights in the architecture of a preset, whose own cannot be downloaded in tests."""
    import torch
    import transformers as hub

    torch.manual_seed(0)
    labels, stages = (
        {"id2label": dict(enumerate(CLASSES))},
        {"out_indices": [1, 2, 3, 4], "depths": [1] * 4},
    )
    if architecture == "upernet":
        backbone = hub.ConvNextConfig(hidden_sizes=[8] * 4, **stages)
        small = {
            "hidden_size": 16,
            "auxiliary_in_channels": 8,
            "auxiliary_channels": 8,
            "initializer_range": 0.3,
        }
        return hub.UperNetForSemanticSegmentation(
            hub.UperNetConfig(backbone_config=backbone, **small, **labels)
        )
    if architecture == "segformer":
        small = {"hidden_sizes": [8] * 4, "num_attention_heads": [1] * 4, "decoder_hidden_size": 16}
        return hub.SegformerForSemanticSegmentation(
            hub.SegformerConfig(depths=[1] * 4, initializer_range=0.3, **small, **labels)
        )
    backbone = hub.SwinConfig(embed_dim=8, num_heads=[1] * 4, window_size=2, **stages)
    small = dict.fromkeys(
        [
            "feature_size",
            "mask_feature_size",
            "hidden_dim",
            "dim_feedforward",
            "encoder_feedforward_dim",
        ],
        32,
    )
    few = {
        "encoder_layers": 1,
        "decoder_layers": 2,
        "num_attention_heads": 2,
        "num_queries": 5,
        "init_std": 1.0,
    }
    return hub.Mask2FormerForUniversalSegmentation(
        hub.Mask2FormerConfig(backbone_config=backbone, **small, **few, **labels)
    )


@pytest.mark.parametrize("architecture", ["upernet", "segformer", "mask2former"])
def test_a_hub_model_gives_what_plain_transformers_gives(architecture, tmp_path, torch):
    (model := tiny_model(architecture).eval()).save_pretrained(tmp_path / "model")
    preparation = {
        "size": {"height": 64, "width": 96},
        "image_mean": [0.5] * 3,
        "image_std": [0.25] * 3,
    }
    (tmp_path / "model/preprocessor_config.json").write_text(json.dumps(preparation))
    pixels = (
        np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8).repeat(16, 0).repeat(16, 1)
    )
    with torch.no_grad():
        found = model(torch.tensor((pixels / 255 - 0.5) / 0.25).float().permute(2, 0, 1)[None])
    if architecture == "mask2former":
        masks = found.masks_queries_logits[0].sigmoid()
        scores = torch.tensordot(
            found.class_queries_logits[0].softmax(1)[:, :19], masks, ([0], [0])
        )
    elif architecture == "upernet":
        scores = torch.nn.functional.avg_pool2d(found.logits[0], 2)
    else:
        scores = found.logits[0]
    expected = scores.argmax(0).numpy()
    assert len(np.unique(expected)) > 1

    segmenter = find_segmenter(str(tmp_path / "model"), label_map=None, size=None, download=False)
    assert segmenter.size == (96, 64)
    # "cpu" is PyTorch, by the route that a GPU takes; "CPU" is OpenVINO.
    for device, least in (("cpu", 0.999), ("CPU", 0.9)):
        classes = Engine.prepare(segmenter, tmp_path, device).classes_in(Image.fromarray(pixels))
        assert (classes == expected).mean() > least


def test_only_weights_that_the_model_uses_are_required(tmp_path, torch):
    from safetensors.torch import load_file, save_file

    from crimescape.streetview.vision.networks import load_network

    tiny_model("mask2former").save_pretrained(tmp_path)
    segmenter = find_segmenter(str(tmp_path), label_map=None, size=(64, 64), download=False)
    path, pixels = tmp_path / "model.safetensors", torch.rand(1, 3, 64, 64)
    weights = {name: values.clone() for name, values in load_file(path).items()}

    def scores_without(pattern):
        kept = {name: values for name, values in weights.items() if not re.search(pattern, name)}
        assert len(kept) < len(weights) or pattern == "nothing"
        save_file(kept, path, {"format": "pt"})
        with torch.no_grad():
            return load_network(segmenter)(pixels)

    assert torch.equal(scores_without("nothing"), scores_without(r"(swin|encoder)\.layernorm\."))
    with pytest.raises(crimescape.InputError, match="lacks some of the weights"):
        scores_without(r"decoder\.layernorm\.")


def test_a_head_learns_from_labelled_photos_and_can_then_segment(
    tmp_path, photographed, one_worker, torch
):
    hub = pytest.importorskip("transformers")
    config = hub.Dinov2Config(
        hidden_size=16, num_hidden_layers=2, num_attention_heads=2, image_size=56
    )
    hub.Dinov2Model(config).save_pretrained(tmp_path / "backbone")
    (folder := tmp_path / "examples").mkdir()
    for number in range(10):
        labels = (
            np.random.default_rng(number)
            .integers(0, 2, (2, 2), np.uint8)
            .repeat(28, 0)
            .repeat(28, 1)
        )
        Image.fromarray(np.array([[0, 0, 255], [255, 0, 0]], np.uint8)[labels]).save(
            folder / f"{number}.jpg"
        )
        Image.fromarray(labels).save(folder / f"{number}_label.png")
    (folder / "3.jpg").write_bytes(b"")
    options = {
        "label_map": "camvid",
        "backbone": tmp_path / "backbone",
        "size": "56",
        "out": tmp_path / "head",
    }
    result = crimescape.train_segmenter(folder, epochs=25, **options)
    assert result.run["skipped"] == {"unreadable": 1}
    assert result.run["miou"] > 0.85
    with pytest.raises(crimescape.InputError, match="exists"):
        crimescape.train_segmenter(folder, **options)
    shares = crimescape.segment_imagery(
        workspace=photographed, segmenter=tmp_path / "head/segmenter.safetensors"
    )["shares"]
    assert shares["building"].min() > 0.9


@pytest.mark.parametrize("name", ["model.onnx", "model.safetensors"])
def test_a_damaged_model_is_named(name, photographed, by_colour, write):
    with pytest.raises(crimescape.InputError, match=name):
        crimescape.segment_imagery(workspace=photographed, segmenter=write("nonsense", name))
