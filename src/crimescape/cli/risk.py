"""Commands that score places by their points of interest."""

from typer import Typer

from crimescape.cli.building import add_command
from crimescape.risk.options import RiskOptions, RiskStudyOptions

app = Typer()
group = Typer()
app.add_typer(group, name="risk")
add_command(group, None, RiskOptions, "score_risk")
add_command(group, "study", RiskStudyOptions, "study_risk", cluster=True)
