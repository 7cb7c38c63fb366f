"""The points-of-interest paper's experiments."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from crimescape import defaults, phrases
from crimescape.checks import require_between
from crimescape.options import PathLike, as_list
from crimescape.progress import busy
from crimescape.reporting.page import Page
from crimescape.reporting.result import VERSION, Result, check_folder, run_record
from crimescape.risk.experiments import run_study
from crimescape.risk.loading import Layout, choose_offences, load_towns
from crimescape.risk.report.study import study_lead, study_sections
from crimescape.risk.score import data_section, folds_of, learnable
from crimescape.risk.towns import common_classes


def study_risk(
    workspaces: PathLike | Sequence[PathLike] = defaults.WORKSPACE,
    *,
    category: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    as_of: str | date | None = None,
    cell: float = defaults.CELL,
    block: float = defaults.BLOCK,
    repeats: int = defaults.REPEATS,
    seed: int = defaults.SEED,
    out: PathLike | None = None,
) -> Result:
    """The experiments of Cichosz (2020) on these towns. With `out`, a stopped run resumes there.

    Tables: `sizes`, `auc`, `delong`, `attributes`, `reduction` and `transfer`.
    """
    require_between("--repeats", repeats, 1, 100)
    require_between("--block", block, 100, 100_000)
    layout = Layout(cell, "squares", None, as_list(category), as_list(where), as_of)
    with busy("Loading"):
        loaded = load_towns(as_list(workspaces), layout)
    names = choose_offences(loaded, layout.category)
    names = names if layout.category else dict(list(names.items())[: defaults.STUDY_OFFENCES])
    offences, warnings = learnable(names, [each.town for each in loaded])
    towns = [
        replace(
            each.town,
            counts={names.get(key, key): counts for key, counts in each.town.counts.items()},
        )
        for each in loaded
    ]
    for town in towns:
        folds_of(town, "blocks", block, 0, seed)
    classes, unshared = common_classes(towns)
    progress = None if out is None else check_folder(out) / ".progress"
    findings = run_study(
        towns,
        [names[key] for key in offences],
        classes,
        repeats=repeats,
        block=block,
        seed=seed,
        progress=progress,
        version=VERSION,
    )
    subtitle = (
        f"{len(classes)} shared classes of place, {cell:g} m cells, 10 folds repeated "
        f"{phrases.counted(repeats, 'time')}"
    )
    sections = [*study_sections(findings), data_section(loaded, unshared)]
    page = Page(
        "Points-of-interest study",
        phrases.some([town.name for town in towns]),
        subtitle,
        study_lead(findings),
        sections,
        warnings=warnings,
    )
    versions = {each.town.name: each.view.store.version for each in loaded}
    settings = {
        **vars(layout),
        "category": list(names.values()),
        "block": block,
        "repeats": repeats,
    }
    return Result(
        page,
        run_record("risk study", None, settings, seed, data_version=versions, classes=classes),
        findings.tables,
    ).save(out)
