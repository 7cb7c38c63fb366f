"""Write and delete a workspace's files so that a crash, or another program, spoils nothing."""

import io
import os
import uuid
from pathlib import Path

import polars as pl
import tenacity

PATIENCE_SECONDS = 10
# Windows refuses to replace or delete a file while a reader or a virus scanner has it open.
_patiently = tenacity.retry(
    retry=tenacity.retry_if_exception_type(PermissionError),
    wait=tenacity.wait_exponential(multiplier=0.02, max=0.5),
    stop=tenacity.stop_after_delay(PATIENCE_SECONDS),
    reraise=True,
)


@_patiently
def _replace(draft: Path, path: Path) -> None:
    draft.replace(path)


@_patiently
def delete(path: Path) -> None:
    path.unlink(missing_ok=True)


def write_durably(path: Path, content: bytes | memoryview) -> None:
    with path.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        write_durably(draft, content)
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def encoded(rows: pl.LazyFrame) -> memoryview:
    """Parquet without statistics, which would hold copies of ids."""
    content = io.BytesIO()
    rows.sink_parquet(content, compression="snappy", statistics=False)
    return content.getbuffer()
