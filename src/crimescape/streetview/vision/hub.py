"""Find a Hugging Face model on this machine, and download one only when that is allowed."""

from contextlib import suppress
from pathlib import Path

from crimescape.errors import InputError, ServiceError

_WEIGHTS = ("*.safetensors", "pytorch_model.bin")


def weight_files(folder: Path) -> list[Path]:
    return next(filter(None, (sorted(folder.glob(pattern)) for pattern in _WEIGHTS)), [])


def model_folder(name: str, *, download: bool) -> Path:
    """`name` is a folder, or an id such as `facebook/dinov2-small`."""
    if Path(name).is_dir():
        if not (Path(name, "config.json").is_file() and weight_files(Path(name))):
            raise InputError(f"{name} is not a model's folder: it needs config.json and weights.")
        return Path(name).resolve()
    import httpx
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
    with suppress(OSError, ValueError, httpx.HTTPError):
        for pattern in _WEIGHTS:
            folder = Path(snapshot_download(name, allow_patterns=["*.json", pattern]))
            if weight_files(folder):
                return folder
    raise ServiceError(
        f"{name} could not be downloaded from Hugging Face. Check the name and the connection, "
        "or copy the model's folder here and name that."
    )
