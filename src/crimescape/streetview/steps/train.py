"""Train a segmenter on your own labelled photos."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from crimescape import phrases
from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.options import takes
from crimescape.reporting.files import replacing
from crimescape.reporting.page import Columns, Page, Section, TableBlock
from crimescape.reporting.result import Result, check_folder
from crimescape.streetview.options import TrainSegmenterOptions
from crimescape.streetview.report.results import skipped_sentence, step_result
from crimescape.streetview.report.segment import SHOWN, SIZE, Overlay, overlay_sections
from crimescape.streetview.sources.classes import LABEL_COUNTS, label_map_of
from crimescape.streetview.sources.rows import named
from crimescape.streetview.vision import runners
from crimescape.streetview.vision.engine import Engine
from crimescape.streetview.vision.examples import Example, find_examples
from crimescape.streetview.vision.hub import model_folder
from crimescape.streetview.vision.libraries import require_extra
from crimescape.streetview.vision.quality import score_segmenter
from crimescape.streetview.vision.segmenters import find_segmenter, parse_size

FILE_NAME = "segmenter.safetensors"
FEWEST_EXAMPLES = 5
_COLUMNS: Columns = {
    "class": ("Class", ""),
    "iou": ("Intersection over union", ".2f"),
    "true_share": ("True share", ".1%"),
    "found_share": ("Found share", ".1%"),
}


def _held_out(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """A fifth, in runs of neighbouring names, since frames that follow each other look alike."""
    if len(examples) < FEWEST_EXAMPLES:
        raise TooLittleDataError(
            f"Too little data: give at least {FEWEST_EXAMPLES} labelled photos, or --test."
        )
    run = max(len(examples) // 15, 1)
    tested = [each for number, each in enumerate(examples) if number // run % 5 == 2]
    return [each for each in examples if each not in tested], tested


@takes(TrainSegmenterOptions)
def train_segmenter(options: TrainSegmenterOptions) -> Result:
    """Fits a pyramid-pooling head on a frozen DINOv2, and writes `segmenter.safetensors` in `out`.

    Table: `classes`, with each one's intersection over union.
    """
    require_extra()
    photos, backbone = Path(options.photos), str(options.backbone)
    path = check_folder(options.out) / FILE_NAME
    labels, shape = label_map_of(options.label_map), parse_size(options.size)
    if labels is None or shape is None:
        raise InputError(
            "Give --label-map, to say what the numbers in the label images mean: one of "
            f"{listing(LABEL_COUNTS)}, or a table of `label` and `class`."
        )
    if path.exists():
        raise InputError(f"{path} exists, and shares may depend on it. Give another --out.")
    lookup = labels.lookup(256)
    examples, skipped = find_examples(photos, lookup)
    if options.test is None:
        examples, tested = _held_out(examples)
    else:
        tested, more = find_examples(Path(options.test), lookup)
        skipped += more
        unseen = {each.photo.resolve() for each in tested}
        if not (examples := [each for each in examples if each.photo.resolve() not in unseen]):
            raise InputError("--test holds all the photos, which leaves none to train on.")
    folder = model_folder(backbone, download=options.download)

    from crimescape.streetview.vision.networks import head_file, load_backbone
    from crimescape.streetview.vision.training import train_head

    gpu = None if options.device == "cpu" else runners.torch_gpu()
    frozen = load_backbone(folder, backbone)
    network, classes = train_head(frozen, examples, lookup, shape, gpu, options)
    with replacing(path) as draft:
        draft.write_bytes(head_file(network, classes, shape))
    segmenter = find_segmenter(str(path), label_map=None, size=None, download=False)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        engine = Engine.prepare(segmenter, Path(scratch), gpu or runners.CPU).on_every_core()
        scores = score_segmenter(engine, tested, lookup)
        overlays = [
            Overlay(
                each.photo.name,
                each.picture(SIZE),
                Image.fromarray(engine.classes_in(each.picture(shape))),
            )
            for each in tested[:: max(len(tested) // SHOWN, 1)][:SHOWN]
        ]
    miou = float(scores["iou"].sum()) / max(len(scores), 1)
    lead = [
        f"On {phrases.counted(len(tested), 'photo')} that it was not trained on, the mean "
        f"intersection over union (mIoU) of {len(scores)} classes is {miou:.3f}.",
        f"Use it with `crimescape streetview segment --segmenter {path}`.",
        *skipped_sentence(skipped),
    ]
    sections = [Section("By class", [TableBlock.of(scores, _COLUMNS)]), *overlay_sections(overlays)]
    subtitle = f"{phrases.counted(len(examples), 'photo')} on {named(backbone)}"
    page = Page("Trained segmenter", str(named(photos.resolve())), subtitle, lead, sections)
    settings = {
        "backbone": named(backbone),
        "label_map": labels.name,
        "size": shape,
        "epochs": options.epochs,
    }
    return step_result(
        "train-segmenter",
        page,
        settings,
        {"classes": scores},
        seed=options.seed,
        miou=miou,
        skipped=dict(skipped),
    ).save(options.out)
