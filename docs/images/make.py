"""Remakes log.png and page.png from `prov demo`. Run it with the development environment's Python.

It needs `chromium` on PATH, and looks best with the fonts Inter and JetBrains Mono installed.
"""

import io
import os
import pty
import shutil
import subprocess
import sys
import tempfile
import termios
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

HERE, PROV, COLUMNS = Path(__file__).parent, Path(sys.executable).parent / "prov", 88
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
WINDOW = """<meta charset="utf-8"><pre style="display: inline-block; margin: 0; padding: 20px 24px; border-radius: 10px;
background: #14161c; color: #e0e4ed; font: 14px/21px 'JetBrains Mono', monospace; font-variant-ligatures: none"
>{code}</pre>"""


def on_terminal(args: list[str], repo: Path, env: dict[str, str]) -> str:
    """What prov prints to a terminal, colours included, as HTML."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, COLUMNS))
    printed = b""
    with subprocess.Popen([PROV, *args], cwd=repo, env=env, stdout=theirs):
        os.close(theirs)
        with suppress(OSError):  # how Linux reports the end
            while chunk := os.read(ours, 4096):
                printed += chunk
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text.assemble(("$ ", "dim"), f"prov {' '.join(args)}"))
    console.print(Text.from_ansi(printed.decode().replace("\r\n", "\n").rstrip()))
    return console.export_html(theme=MONOKAI, code_format=WINDOW, inline_styles=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        repo = Path(scratch, "billing")
        env = {"HOME": scratch, "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TERM": "xterm", "GIT_PAGER": "cat"}
        subprocess.run([PROV, "demo", "--keep", repo], env=env, check=True, stdout=subprocess.DEVNULL)
        lines = (repo / "client.py").read_text().splitlines()
        limit = lines.index("MAX_ATTEMPTS = 4") + 1
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1320, "height": 600}, device_scale_factor=1.25)

        page.set_content(on_terminal(["why", f"client.py:{limit}"], repo, env))
        page.locator("pre").screenshot(path=HERE / "log.png", omit_background=True)

        serve = [PROV, "serve", "--port", "0", f"client.py:{limit}"]
        with subprocess.Popen(serve, cwd=repo, env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                page.goto(server.stdout.readline().split()[2])
                page.screenshot(path=HERE / "page.png")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
