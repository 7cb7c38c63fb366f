"""Find a Hugging Face model on this machine, and download one only when that is allowed."""

import re
from contextlib import suppress
from pathlib import Path

from crimescape.errors import InputError, ServiceError

_WEIGHTS = ("*.safetensors", "pytorch_model.bin")


def weight_files(folder: Path) -> list[Path]:
    """No files if one is missing from a set such as `model-00001-of-00003.safetensors`."""
    files = next(filter(None, (sorted(folder.glob(pattern)) for pattern in _WEIGHTS)), list[Path]())
    shards = [int(found[1]) for file in files if (found := re.search(r"-of-(\d+)\.", file.name))]
    return files if len(shards) >= max(shards, default=0) else []


def model_folder(name: str, *, download: bool) -> Path:
    """`name` is a folder, or an id such as `facebook/dinov2-small`."""
    if Path(name).is_dir():
        if not (Path(name, "config.json").is_file() and weight_files(Path(name))):
            raise InputError(f"{name} is not a model's folder: it needs config.json and weights.")
        return Path(name).resolve()
    from huggingface_hub import errors, snapshot_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, "config.json")
    except errors.HFValidationError:
        raise InputError(f"{name} is neither a folder nor a Hugging Face model's id.") from None
    if isinstance(cached, str) and weight_files(Path(cached).parent):
        return Path(cached).parent
    if not download:
        raise InputError(
            f"The model {name} is not on this machine. Give --download to fetch it from Hugging "
            "Face, or name a folder or a file that holds a model."
        )
    # The hub lets through the errors of whichever HTTP client and storage library it uses.
    with suppress(Exception):
        # The weights come last, so that a folder which has them has its settings too.
        for pattern in ("*.json", *_WEIGHTS):
            folder = Path(snapshot_download(name, allow_patterns=pattern))
            if weight_files(folder):
                return folder
    raise ServiceError(
        f"{name} could not be downloaded from Hugging Face. Check the name and the connection, "
        "and run the command again. Or copy the model's folder here and name that."
    )
