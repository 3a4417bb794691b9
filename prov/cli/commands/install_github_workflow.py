"""`prov install-github-workflow`."""

import click

from prov.cli import options, output
from prov.git.repo import Repo
from prov.review import workflow


@click.command()
@click.option("--source", metavar="SPEC", help="Where to install prov from, as in git+https://HOST/OWNER/prov@COMMIT.")
@click.option("--pages", is_flag=True, help="Also publish the main branch's recent timeline on GitHub Pages.")
@click.option("--force", is_flag=True, help="Replace a workflow that has been edited.")
@options.as_json
def command(source: str | None, pages: bool, force: bool, as_json: bool) -> None:
    """Write a GitHub workflow that comments on pull requests with their prompts.

    It reads the notes that your team has pushed, and saves those of merged forks and of commits that GitHub squashes.
    """
    changed, source = workflow.install(Repo.open(), source, pages=pages, force=force)
    if as_json:
        output.print_json({"path": workflow.PATH, "changed": changed, "source": source or None, "pages": pages})
        return
    print(f"Wrote {workflow.PATH}. Next:" if changed else f"{workflow.PATH} is up to date. It needs you to:")
    if not source:
        print("- Say where it gets prov: pass --source, or set the repository variable PROV_SOURCE.")
        print("  With the variable alone, forks' pull requests are read on pull_request_target.")
    if pages:
        print("- Set Pages' source to GitHub Actions. The site replaces any other, and can be")
        print("  public even if the repository is private.")
    print("- Commit it, and share notes with `prov install --enable-push origin`.")
