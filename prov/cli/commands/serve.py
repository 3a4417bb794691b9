"""`prov serve`."""

import os
import signal
import sys
import threading
import webbrowser
from contextlib import ExitStack

import click

from prov.cli import output
from prov.query.definitions import definition
from prov.query.engine import Engine
from prov.query.engine_cache import ServerEngine
from prov.query.target import Target


@click.command()
@click.argument("place", metavar="[FILE[:LINE]]", required=False)
@click.option("--port", type=click.IntRange(0, 65535), help="Listen on this port; 0 takes any that is free.")
@click.option("--no-open", is_flag=True, help="Print the address, and open no browser.")
def command(place: str | None, port: int | None, no_open: bool) -> None:
    """Browse the code and the prompts behind it in a local page.

    It listens on 127.0.0.1, answers only a browser that has opened the address that it prints, and serves only tracked
    files and those that agents have just made. Press Ctrl-C to stop it.
    """
    from prov.web import access
    from prov.web.render import url
    from prov.web.server import listen

    engine = output.open_engine()
    try:
        secret = access.stored_secret(engine.repo)
    except OSError as error:
        secret = access.new_secret()
        output.warn(f"cannot keep the secret ({error}), so saved links will need the new address after a restart")
    if place:
        path, line = _start(engine, place)
        start = url("file", path, line=line, token=secret)
    else:
        start = url("", token=secret)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        server_engine = ServerEngine(engine.repo, shared=engine.shared)
        server = stack.enter_context(listen(server_engine, port, access.Access(secret)))
        print(f"Serving at {server.url}{start} (Ctrl-C stops it)", flush=True)
        if not no_open and sys.stdout.isatty() and _has_browser():
            opener = stack.enter_context(access.opener(server.url + start))
            threading.Thread(target=webbrowser.open, args=[opener], daemon=True).start()
        server.serve_forever()


def _start(engine: Engine, place: str) -> tuple[str, int | None]:
    """The path and the line that the first page shows. The root's path is empty."""
    target = Target.parse(place)
    path = engine.repo.relative(target.file)
    lines = definition(engine, engine.source(path), target.symbol) if target.symbol else target.lines
    line = lines.start if lines else None
    return "" if path == "." else path, line


def _has_browser() -> bool:
    """Without a display, Python would start a text browser on top of this terminal."""
    return sys.platform == "darwin" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
