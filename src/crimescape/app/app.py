"""The HTTP routes."""

import asyncio
import json
import re
import tempfile
import threading
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, StreamingResponse
from fastapi.security import HTTPBearer
from pydantic import FiniteFloat

from crimescape.app import wording
from crimescape.app.dashboard import Dashboard
from crimescape.app.guard import Guard, Tokens
from crimescape.app.models import (
    MOST_INCIDENTS,
    Incident,
    IncidentCount,
    Stored,
    Upload,
    filter_from_query,
)
from crimescape.errors import CrimescapeError, WorkspaceError
from crimescape.importing.ingest import ingest
from crimescape.importing.posting import Poster, posted_batch
from crimescape.reporting import rendering
from crimescape.reporting.files import csv_chunks
from crimescape.reporting.result import VERSION
from crimescape.selection.filter import Filter

MOST_STREAMS = 200
EVENT_SECONDS = 0.1
HEARTBEAT_EVERY = 150  # of those pauses
Wanted = Annotated[Filter, Depends(filter_from_query)]


def create_app(
    dashboard: Dashboard,
    poster: Poster,
    tokens: Tokens,
    stop: threading.Event,
    *,
    hosts: Sequence[str] = (),
    simulated: bool = False,
) -> FastAPI:
    # The interactive docs pages load their scripts from the internet, so they are off.
    app = FastAPI(title="crimescape", version=VERSION, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, tokens=tokens, hosts=hosts)
    for router in (
        _reading(dashboard, simulated),
        _writing(dashboard, poster),
        _events(dashboard, stop),
    ):
        app.include_router(router, prefix="/api", dependencies=[Depends(HTTPBearer())])
    shell = rendering.asset("dashboard.html", "crimescape.app")
    assets = {
        "plotly.js": rendering.chart_script(),
        "map.js": rendering.map_script(),
        "map.css": rendering.map_style(),
        **{name: rendering.asset(name) for name in ("figures.js", "page.css")},
    }
    for name in ("dashboard.css", "session.js", "filters.js", "upload.js", "dashboard.js"):
        assets[name] = rendering.asset(name, "crimescape.app")

    @app.get("/", include_in_schema=False)
    async def index() -> HTMLResponse:
        return HTMLResponse(shell)

    @app.get("/assets/{name}", include_in_schema=False)
    async def asset(name: str) -> Response:
        if name not in assets:
            raise HTTPException(404)
        kind = "text/css" if name.endswith(".css") else "text/javascript"
        return Response(assets[name], media_type=kind, headers={"Cache-Control": "max-age=600"})

    @app.exception_handler(OSError)
    async def blame_the_disk(_: Request, error: OSError) -> JSONResponse:
        return JSONResponse({"detail": f"The server cannot use its disk: {error.strerror}."}, 507)

    @app.exception_handler(CrimescapeError)
    async def explain(request: Request, error: CrimescapeError) -> JSONResponse:
        message, levels = error.with_flags, dashboard.snapshot.level_names
        zones = {f"--{level}": name.replace("_", " ") for level, name in levels.items()}
        shown = (
            wording.about_an_import(message)
            if request.method == "POST"
            else wording.about_filters(message, zones)
        )
        answer = {"detail": wording.for_a_script(message), "shown": shown}
        return JSONResponse(answer, 503 if isinstance(error, WorkspaceError) else 422)

    @app.exception_handler(RequestValidationError)
    async def name_the_row(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        _, *place = first["loc"]
        if place and isinstance(place[0], int) and first["type"] != "json_invalid":
            place[0] = f"Row {place[0] + 1} (index {place[0]})"
        fault = first["msg"]
        if first["type"] == "extra_forbidden":
            fault = f"there is no such field. The fields are {', '.join(Incident.model_fields)}"
        where = ", ".join(map(str, place)) or "The body"
        return JSONResponse({"detail": f"{where}: {fault}. Nothing was stored."}, 422)

    return app


def _reading(dashboard: Dashboard, simulated: bool) -> APIRouter:
    router = APIRouter()

    @router.get("/summary", response_model_exclude_none=True)
    def summary(wanted: Wanted) -> IncidentCount:
        """How many incidents pass the filters, with or without a position."""
        return IncidentCount(
            count=dashboard.count(wanted), missing=dashboard.missing(wanted) or None
        )

    @router.get("/incidents.csv", response_class=StreamingResponse)
    def download(wanted: Wanted) -> StreamingResponse:
        """The incidents of a view. Without `from`, those of the last four weeks."""
        headers = {"Content-Disposition": 'attachment; filename="incidents.csv"'}
        return StreamingResponse(
            csv_chunks(dashboard.incidents(wanted)), media_type="text/csv", headers=headers
        )

    @router.get("/setup")
    def setup(request: Request) -> JSONResponse:
        """The base map and the filters' choices."""
        return JSONResponse(
            {**dashboard.setup(), "role": request.scope["role"], "simulated": simulated}
        )

    @router.get("/view")
    def view(wanted: Wanted) -> JSONResponse:
        """The totals, charts and heat map of the page."""
        return JSONResponse(dashboard.view(wanted))

    @router.get("/forecast")
    def forecast(wanted: Wanted) -> JSONResponse:
        """This period's boxes. `state` is `working` until they are ready."""
        return JSONResponse(dashboard.forecast(wanted))

    @router.get("/compstat")
    def compstat(wanted: Wanted) -> JSONResponse:
        """The bulletin's table and alerts. `state` is `working` until they are ready."""
        return JSONResponse(dashboard.compstat(wanted))

    @router.get("/place")
    def place(
        wanted: Wanted,
        box: int | None = None,
        x: FiniteFloat | None = None,
        y: FiniteFloat | None = None,
    ) -> JSONResponse:
        """The history of a box, of the zone at a Web Mercator point, or of the filter's zone."""
        at = None if x is None or y is None else (x, y)
        return JSONResponse(dashboard.place(wanted, box, at))

    return router


def _writing(dashboard: Dashboard, poster: Poster) -> APIRouter:
    router = APIRouter()

    @router.post("/incidents")
    def post(
        incidents: Annotated[list[Incident], Body(min_length=1, max_length=MOST_INCIDENTS)],
    ) -> Stored:
        """Store a batch, whole or not at all. It is on disk when the answer comes."""
        batch = posted_batch(
            [vars(each) for each in incidents], dashboard.snapshot.view.settings.reading
        )
        return Stored(**poster.post(batch))

    @router.post("/upload")
    async def upload(request: Request, asked: Annotated[Upload, Query()]) -> JSONResponse:
        """Import the file in the body, as `ingest` would."""
        name = "upload-" + re.sub(r"[^\w.-]", "_", asked.name[-60:], flags=re.ASCII)
        with tempfile.TemporaryDirectory(prefix="crimescape-") as folder:
            path = Path(folder, name)
            with path.open("wb") as file:
                async for block in request.stream():
                    file.write(block)
            workspace = dashboard.snapshot.view.store.folder
            imported = await run_in_threadpool(ingest, path, workspace=workspace, **asked.options())
        rejected = imported.rejected.head(100).to_dicts()
        shown = " ".join(map(wording.about_an_import, imported.notes))
        return JSONResponse(imported.to_json() | {"rejected": rejected, "shown": shown})

    return router


def _events(dashboard: Dashboard, stop: threading.Event) -> APIRouter:
    router, streams = APIRouter(), asyncio.Semaphore(MOST_STREAMS)

    async def changes() -> AsyncIterator[str]:
        async with streams:
            sent, quiet = -1, 0
            while not stop.is_set():
                if dashboard.revision != sent:
                    sent, quiet = dashboard.revision, 0
                    yield f"data: {json.dumps({'revision': sent})}\n\n"
                elif (quiet := quiet + 1) % HEARTBEAT_EVERY == 0:
                    yield ": still here\n\n"
                await asyncio.sleep(EVENT_SECONDS)

    @router.get("/events", response_class=StreamingResponse)
    async def events() -> StreamingResponse:
        """Server-sent events: one whenever the incidents or a forecast change."""
        if streams.locked():
            raise HTTPException(429, f"Over {MOST_STREAMS} pages are open.", {"Retry-After": "10"})
        return StreamingResponse(changes(), media_type="text/event-stream")

    return router
