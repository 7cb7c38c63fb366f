"""Commands that describe and forecast counts by area."""

from typer import Typer

from crimescape.cli.building import add_command
from crimescape.trends.options import ExploreOptions, TrendOptions, TrendStudyOptions

app = Typer()
group = Typer()
app.add_typer(group, name="trends")
add_command(group, None, TrendOptions, "forecast_trends")
add_command(group, "study", TrendStudyOptions, "study_trends", cluster=True)
add_command(app, "explore", ExploreOptions, "explore")
