"""Street-view accuracy and speed: `python benchmarks/streetview.py DATA [NAME ...]`.

The names are head, segment, upernet, auto and classify. `segment` uses the head that `head` trains,
or else one trained for a single epoch. Downloads facebook/dinov2-small if it is not cached.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from street_stand_ins import OFFENCES, stand_in
from timing import Cost, call, peer, product, row

import crimescape


def with_cpu(measure):
    """A process's cost, and its processor seconds with those of its workers."""
    before = sum(os.times()[2:4])
    return measure(), sum(os.times()[2:4]) - before


def both_rows(job, ours, peer_name, theirs):
    row(job, ours[0], peer_name, theirs[0])
    row(f"{job}: CPU time", Cost(ours[1]), peer_name, Cost(theirs[1]))


def figure(what, value):
    print(f"| {what} | {value} | | | |", flush=True)


def train(data, work, **options):
    camvid = data / "street/camvid"
    return crimescape.train_segmenter(
        camvid / "train",
        test=camvid / "test",
        label_map="camvid",
        out=work / "head",
        download=True,
        **options,
    )


def head(data, work):
    start = time.perf_counter()
    result = train(data, work)
    figure("mIoU on the 30 CamVid test photos", f"{result.run['miou']:.3f}")
    row("`train_segmenter`, 62 photos", Cost(time.perf_counter() - start))


def real_photos(data):
    """Flat photos of 480, 1,024 and 2,048 pixels across, in a fixed shuffle."""
    street = data.resolve() / "street"
    listed = pl.read_csv(street / "global_streetscapes/images.csv").drop_nulls("file")
    flat = listed.filter(projection_type="perspective")["file"]
    paths = [*street.glob("camvid/*/*.jpg"), *street.glob("lund/*.jpg")]
    paths += [street / "global_streetscapes" / name for name in flat]
    return list(np.random.default_rng(0).permutation(sorted(paths)))


def on_one_core(name, model, paths, work):
    """From JPEG to shares, with the model loaded. Returns both sets of shares."""
    import torch
    from peers.transformers_shares import load

    from crimescape.streetview.vision.engine import Engine
    from crimescape.streetview.vision.segmenters import find_segmenter

    torch.set_num_threads(1)
    segmenter = find_segmenter(str(model), label_map=None, size=None, download=False)
    engine = Engine.prepare(segmenter, work / "compiled", "CPU")
    ways = [lambda path: engine.segment(path, [None])["shares"][0], load(model)]
    for way in ways:
        way(paths[0])
    seconds, shares = np.zeros(2), [[], []]
    for path in paths:  # by turns, so that a busy machine slows both alike
        for number, way in enumerate(ways):
            start = time.process_time()
            shares[number].append(way(path))
            seconds[number] += (time.process_time() - start) / len(paths)
    row(
        f"JPEG to shares, {name}, one core",
        Cost(seconds[0]),
        "transformers, fp32",
        Cost(seconds[1]),
    )
    figure(f"Images a second per core, {name}", f"{1 / seconds[0]:.1f}")
    return shares


def share_gap(ours, theirs):
    return f"{100 * np.abs(np.mean(ours, axis=0) - np.mean(theirs, axis=0)).max():.3f} point"


def segment(data, work):
    if not (model := work / "head/segmenter.safetensors").exists():
        train(data, work, epochs=1)
    paths = real_photos(data)
    figure(
        "Largest gap in pooled shares, 20 photos",
        share_gap(*on_one_core("trained head", model, paths[:20], work)),
    )
    for count in (11, 110):
        workspace, spots = (
            work / f"photos-{count}",
            {"lon": 0.1, "lat": 52.2 + 0.0002 * np.arange(count)},
        )
        photos = pl.DataFrame({"file": list(map(str, paths[:count])), **spots})
        crimescape.add_places(photos.select("lon", "lat"), workspace=workspace)
        crimescape.fetch_imagery(workspace=workspace, photos=photos)
        (work / "photos.txt").write_text("\n".join(photos["file"]))
        theirs = with_cpu(
            lambda: peer("transformers_shares.py", model, work / "photos.txt", work / "theirs")
        )
        command = [
            "streetview",
            "segment",
            "-w",
            workspace,
            "--segmenter",
            model,
            "--out",
            work / "out",
        ]
        if count == 11:
            first = with_cpu(lambda c=command: product(*c))
            both_rows(
                "`streetview segment`, 11 photos, converting the model",
                first,
                "transformers",
                theirs,
            )
            (workspace / "streetview/done.sqlite").unlink()
        else:
            shutil.copytree(work / "compiled", workspace / "streetview/compiled")
        ours = with_cpu(lambda c=command: product(*c))
        both_rows(f"`streetview segment`, {count} photos", ours, "transformers", theirs)
        (workspace / "streetview/done.sqlite").unlink()
        row(
            f"`segment_imagery`, {count} photos",
            call(lambda w=workspace: crimescape.segment_imagery(workspace=w)),
        )
    ours = pl.read_csv(work / "out/shares.csv").drop("lon", "lat").to_numpy()
    figure(
        f"Largest gap in pooled shares, {len(ours)} photos",
        share_gap(ours, np.load(work / "theirs.npy")),
    )


def upernet(data, work):
    """The default's architecture at full size. Its weights are random, so only its speed counts."""
    import transformers

    transformers.utils.logging.disable_progress_bar()
    backbone = transformers.ConvNextConfig(
        hidden_sizes=[96, 192, 384, 768], out_indices=[1, 2, 3, 4]
    )
    config = transformers.UperNetConfig(backbone_config=backbone, num_labels=150)
    transformers.UperNetForSemanticSegmentation(config).save_pretrained(work / "upernet")
    on_one_core("UperNet's architecture", work / "upernet", real_photos(data)[:3], work)


def auto(data, work):
    for name in OFFENCES:
        places, shares = stand_in(data, work, name, 600, seed=7)
        ours, forest = crimescape.classify_places(places=places, shares=shares)["scores"]["auc"]
        less = 1 - (1 - ours) / (1 - forest)
        figure(
            f"AUC of auto and the forest, {name}'s stand-in",
            f"{ours:.3f}, {forest:.3f}: {less:.0%} less error",
        )


def classify(data, work):
    every, shares = stand_in(data, work, "chicago", 2000, seed=7)
    files = {"places": work / "places.csv", "shares": work / "shares.csv"}
    for count in (200, 2000):
        every.head(count).write_csv(files["places"])
        shares.gather_every(2000 // count).write_csv(files["shares"])
        theirs = with_cpu(
            lambda: peer("geopandas_classify.py", *files.values(), work / "theirs.geojson")
        )
        size = f"{count:,} places, {len(shares) * count // 2000:,} images"
        for model in ("forest", "auto"):
            options = [
                f"--{name}={value}"
                for name, value in {**files, "model": model, "out": work / "out"}.items()
            ]
            ours = with_cpu(lambda o=options: product("streetview", "classify", *o))
            both_rows(
                f"`streetview classify`, {model}, {size}", ours, "GeoPandas and a forest", theirs
            )
        row(f"`classify_places`, auto, {size}", call(lambda: crimescape.classify_places(**files)))


BENCHMARKS = {function.__name__: function for function in (head, segment, upernet, auto, classify)}

if __name__ == "__main__":
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # or the peer's idle threads would count as work
    print("| Job | crimescape | Peer | Peer's cost | Speed-up |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[2:] or BENCHMARKS:
            BENCHMARKS[name](Path(sys.argv[1]), Path(folder))
