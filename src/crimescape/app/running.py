"""Start the server and the chores that keep it current."""

import os
import socket
import threading
from types import FrameType

import uvicorn

from crimescape.app import chores as watching
from crimescape.app.app import create_app
from crimescape.app.dashboard import Dashboard
from crimescape.app.guard import LOOPBACK, Tokens
from crimescape.app.options import ServeOptions
from crimescape.app.watched_folder import FolderWatcher
from crimescape.briefing.main_job import workspace_or_temporary
from crimescape.errors import InputError
from crimescape.importing.ingest import sync_feeds
from crimescape.importing.posting import Poster
from crimescape.options import takes

POLL_SECONDS = 0.25
WATCH_SECONDS = 1.0
REPLAY_SECONDS = 1.0


class _Server(uvicorn.Server):
    stop: threading.Event

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.stop.set()  # ends the event streams, which the shutdown would otherwise wait for
        super().handle_exit(sig, frame)


@takes(ServeOptions)
def serve(options: ServeOptions) -> None:
    """It runs until it is interrupted. With no workspace, nothing is kept."""
    host, port, simulated = options.host, options.port, options.simulated
    tokens = Tokens.from_environment()
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Try another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, workspace_or_temporary(options.workspace) as folder:
        coming = watching.prepare_replay(folder, options.seed) if simulated else None
        dashboard, poster, stop = Dashboard(folder, options), Poster(folder), threading.Event()
        chores: dict[str, tuple[watching.Chore, float]] = {
            "The workspace": (dashboard.refresh, POLL_SECONDS)
        }
        if options.watch is not None:
            watcher = FolderWatcher(options.watch, folder, dashboard.notify)
            chores["The watched folder"] = watcher, WATCH_SECONDS
        if minutes := options.sync_minutes:
            chores["The portal feed"] = lambda: sync_feeds(workspace=folder), minutes * 60
        if coming is not None:
            chores["The replay"] = watching.replayer(coming, poster), REPLAY_SECONDS
        for name, (chore, seconds) in chores.items():
            watching.repeat(chore, seconds, name, dashboard, stop)
        app = create_app(
            dashboard, poster, tokens, stop, hosts=[host, *options.allow_host], simulated=simulated
        )
        options.say(_welcome(host, listener.getsockname()[1], tokens))
        server = _Server(
            uvicorn.Config(
                app,
                log_level="warning",
                server_header=False,
                proxy_headers=False,
                timeout_graceful_shutdown=10,
            )
        )
        server.stop = stop
        try:
            server.run([listener])
        finally:
            stop.set()
            dashboard.close()


def _welcome(host: str, port: int, tokens: Tokens) -> str:
    """A token from the environment is never printed, since output is often logged."""
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
    lines = [f"The dashboard is at {address}. Press Ctrl-C to stop."]
    for variable, token, may in (
        ("CRIMESCAPE_TOKEN", tokens.write, "view and import"),
        ("CRIMESCAPE_READ_TOKEN", tokens.read, "view only"),
    ):
        is_given = os.environ.get(variable)
        how = f"use the token in {variable}" if is_given else f"{address}#token={token}"
        lines.append(f"Sign in to {may}: {how}")
    if host not in LOOPBACK:
        lines.append(
            "Other machines can reach it, without encryption. Put it behind an HTTPS proxy."
        )
    return "\n".join(lines)
