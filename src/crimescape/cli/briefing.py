"""Commands that draw on several analyses."""

from typer import Typer

from crimescape.briefing.options import BulletinOptions
from crimescape.cli.building import add_command
from crimescape.hotspots.options import AuditOptions

app = Typer()
add_command(app, "bulletin", BulletinOptions, "write_bulletin")
add_command(app, "audit", AuditOptions, "audit_exposure")
