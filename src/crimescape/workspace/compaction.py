"""Merge the small files that a stream of small imports leaves."""

from collections import defaultdict

from crimescape.workspace.store import Store

FILES_IN_A_TIER = 12
TIERS = (100_000, 1_000_000, 8_000_000)  # bytes; merging like with like rewrites each row seldom


def compact(store: Store) -> None:
    """Call it while `store.writing`. The rows, and what `undo` does, stay the same."""
    tiers: dict[int, list[str]] = defaultdict(list)
    for name in store.files():
        tiers[sum(store.path_of(name).stat().st_size > limit for limit in TIERS)].append(name)
    for tier in range(len(TIERS)):
        if len(names := tiers[tier]) >= FILES_IN_A_TIER:
            store.commit(store.scan(names).collect(), names, {"compact": len(names)})
