"""What has been erased, so that a later export does not bring it back."""

import json
import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import date

import polars as pl
import xxhash

from crimescape.errors import WorkspaceError
from crimescape.sources.batches import Batch
from crimescape.workspace.store import Store

_FILE = "forgotten.json"
Period = tuple[date, date]


def during(periods: Iterable[Period]) -> pl.Expr:
    tests = [pl.col("time").is_between(start, end, closed="left") for start, end in periods]
    return pl.any_horizontal(pl.col("time").is_null(), *tests)


@dataclass(frozen=True)
class Forgotten:
    """Ids are kept only as salted hashes."""

    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    ids: list[str] = field(default_factory=list)
    periods: list[list[str]] = field(default_factory=list)

    @classmethod
    def read(cls, store: Store) -> "Forgotten":
        try:
            return cls() if (content := store.read(_FILE)) is None else cls(**json.loads(content))
        except (ValueError, TypeError):
            path = store.folder / _FILE
            raise WorkspaceError(f"{path} is damaged. Restore it from a backup.") from None

    def write(self, store: Store) -> None:
        """Call it while `store.writing`."""
        store.write(_FILE, json.dumps(asdict(self)).encode())

    def hashed(self, ids: Iterable[str | None]) -> list[str]:
        return [xxhash.xxh3_128_hexdigest(f"{self.salt}{each or ''}".encode()) for each in ids]

    def adding(self, ids: Iterable[str], periods: Iterable[Period]) -> "Forgotten":
        dates = {*map(tuple, self.periods), *(tuple(map(str, each)) for each in periods)}
        return replace(
            self, ids=sorted({*self.ids, *self.hashed(ids)}), periods=sorted(map(list, dates))
        )

    def screened(self, batch: Batch) -> Batch:
        """The batch without erased rows, which count as filtered."""
        if not (self.ids or self.periods):
            return batch
        test = during(
            (date.fromisoformat(start), date.fromisoformat(end)) for start, end in self.periods
        )
        for name in {"id", "case"} & {*batch.rows.columns} if self.ids else ():
            hashes = pl.Series(self.hashed(batch.rows[name]), dtype=pl.String)
            test |= pl.lit(hashes.is_in(self.ids))
        rows = batch.rows.filter(~test)
        if not (erased := len(batch.rows) - len(rows)):
            return batch
        note = f"Rows left out because `forget` erased them: {erased:,}."
        return replace(
            batch, rows=rows, filtered=batch.filtered + erased, notes=[*batch.notes, note]
        )
