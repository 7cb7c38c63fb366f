"""The points-of-interest paper's experiments."""

from dataclasses import replace

from crimescape import phrases
from crimescape.options import takes
from crimescape.progress import busy
from crimescape.reporting.page import Page
from crimescape.reporting.result import Result, run_record
from crimescape.risk.experiments import run_study
from crimescape.risk.loading import choose_offences, load_towns
from crimescape.risk.options import RiskOptions, RiskStudyOptions
from crimescape.risk.report.study import study_lead, study_sections
from crimescape.risk.score import data_section, learnable, recorded_settings, spatial_folds
from crimescape.risk.towns import common_classes
from crimescape.selection.towns import for_each_town

DEFAULT_OFFENCES = 6  # the commonest; each one adds as much time again


@takes(RiskStudyOptions)
def study_risk(options: RiskStudyOptions) -> Result:
    """The experiments of Cichosz (2020) on these towns. With `out`, a stopped run resumes there.

    Tables: `sizes`, `auc`, `delong`, `attributes`, `reduction` and `transfer`.
    """
    each_town = for_each_town(options, RiskOptions, options.towns())
    with busy("Loading"):
        loaded = load_towns(each_town)
    names = choose_offences(loaded, options.category)
    names = names if options.category else dict(list(names.items())[:DEFAULT_OFFENCES])
    offences, warnings = learnable(names, [each.town for each in loaded])
    towns = []
    for each in loaded:
        spatial_folds(each.town, each_town[0])  # refuses a town that is too small
        by_name = {names.get(key, key): counts for key, counts in each.town.counts.items()}
        towns.append(replace(each.town, counts=by_name))
    classes, unshared = common_classes(towns)
    results = run_study(towns, [names[key] for key in offences], classes, options)
    side = loaded[0].view.preferences.distance(options.cell)
    subtitle = (
        f"{len(classes)} shared classes of place, {side} cells, 10 folds repeated "
        f"{phrases.counted(options.repeats, 'time')}"
    )
    sections = [*study_sections(results), data_section(loaded, unshared)]
    title, lead = phrases.some([town.name for town in towns]), study_lead(results)
    page = Page("Points-of-interest study", title, subtitle, lead, sections, warnings=warnings)
    versions = {each.town.name: each.view.store.version for each in loaded}
    settings = recorded_settings(each_town[0], names) | {"repeats": options.repeats}
    run = run_record(
        "risk study", None, settings, options.seed, data_version=versions, classes=classes
    )
    return Result(page, run, results.tables).save(options.out)
