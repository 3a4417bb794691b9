"""`prov lsp`, as pygls's client sees it over stdio."""

import asyncio

import pytest
from lsprotocol import types
from markdown_it import MarkdownIt
from pygls.lsp.client import LanguageClient


class Editor:
    def __init__(self, client):
        self.client, self.shown, self.version = client, asyncio.Queue(), 0
        client.feature(types.WINDOW_SHOW_MESSAGE)(lambda params: self.shown.put_nowait(params.message))

    def open(self, path, text):
        self.document = types.TextDocumentIdentifier(path if isinstance(path, str) else path.as_uri())
        item = types.TextDocumentItem(self.document.uri, "python", 0, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def change(self, text):
        self.version += 1
        document = types.VersionedTextDocumentIdentifier(version=self.version, uri=self.document.uri)
        changes = [types.TextDocumentContentChangeWholeDocument(text)]
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, changes))

    async def hover(self, row):
        found = await self.client.text_document_hover_async(types.HoverParams(self.document, types.Position(row, 0)))
        return found and found.contents.value

    async def lenses(self):
        found = await self.client.text_document_code_lens_async(types.CodeLensParams(self.document))
        return {lens.range.start.line: lens.command for lens in found}

    async def hints(self, first=0, last=10_000):
        """By row and column."""
        rows = types.Range(types.Position(first, 0), types.Position(last, 0))
        found = await self.client.text_document_inlay_hint_async(types.InlayHintParams(self.document, rows))
        return {(hint.position.line, hint.position.character): hint.label for hint in found}


def edit(repo, story):
    async def run():
        editor = Editor(client := LanguageClient("test", "1"))
        await client.start_io(str(repo.world.prov), "lsp", cwd=repo.world.root, env=repo.world.env)
        try:
            await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
            client.initialized(types.InitializedParams())
            await asyncio.wait_for(story(editor), 120)
        finally:
            await client.shutdown_async(None)
            client.exit(None)
            await client.stop()

    asyncio.run(run())


@pytest.mark.slow
def test_hovers_and_lenses_follow_an_unsaved_buffer(w):
    repo = w.repo()
    prompt = repo.agent().adds("retry", before="load").prompt

    async def story(editor):
        editor.open(repo.path / "app.py", text := repo.read("app.py"))
        assert "not committed" in await editor.hover(0)
        commit = repo.commit()
        assert prompt in await editor.hover(0) and commit[:8] in await editor.hover(0)
        assert [await editor.hover(row) for row in (9, 36, 5000)] == [None] * 3
        assert {row: lens.title for row, lens in (await editor.lenses()).items()} == {0: f"claude-code: {prompt}"}

        editor.change("import typed_just_now\n\f\n" + text.replace(*repo.renumbered("retry", "app.py")))
        assert await editor.hover(0) is None
        assert prompt in await editor.hover(2) and "edited" not in await editor.hover(2)
        assert prompt in await editor.hover(3) and "edited" in await editor.hover(3)
        [(row, lens)] = (await editor.lenses()).items()
        assert (row, lens.title) == (2, f"claude-code: {prompt} · 1 edited")
        assert await editor.hints() == {(2, len(text.partition("\n")[0])): prompt}
        assert await editor.hints(first=3) == {}
        await editor.client.workspace_execute_command_async(types.ExecuteCommandParams(lens.command, lens.arguments))
        assert prompt in await editor.shown.get()
        assert repo.git("status", "--porcelain") == ""

    edit(repo, story)


@pytest.mark.slow
@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("latin-1", "\n")])
def test_how_a_file_is_saved_is_not_an_edit(w, encoding, end):
    repo, name = w.repo(), "déjà vu #1.py"
    text = end.join(['MENU = "crème brûlée"', "# one line to git,\rtwo to an editor", "def serve(dish):", " pass", ""])
    (w.root / "source").write_bytes(text.encode(encoding))
    agent = repo.agent()
    agent.ask("the menu")
    agent.bash(f"cp ../source '{name}'")
    agent.stop()
    repo.commit()

    async def story(editor):
        editor.open(repo.path / name, text)
        for _ in ("saved", "unsaved"):
            for row in (0, 4):
                assert agent.prompt in await editor.hover(row) and "edited" not in await editor.hover(row)
            assert list(await editor.lenses()) == [3]
            assert list(await editor.hints()) == [(0, len('MENU = "crème brûlée"'))]
            editor.change(f"{text}typed = just_now{end}")
        assert await editor.hover(5) is None

    edit(repo, story)


def test_a_prompt_stays_text_and_other_buffers_get_no_answer(w):
    repo = w.repo()
    agent = repo.agent()
    agent.say("Fix\n```\n![x](https://example.com/x.png) <img src=x> \x1b[31m [run](command:evil)")
    agent.insert("retry", before="load")

    async def story(editor):
        editor.open(repo.path / "app.py", repo.read("app.py"))
        page = MarkdownIt().render(await editor.hover(0))
        assert "example.com" in page and not any(each in page for each in ("<img", "<a ", "\x1b"))
        for place in (w.root / "format.py", repo.path / ".git/config", repo.path / "new/unsaved.py", "untitled:1"):
            editor.open(place, "def typed():\n    pass\n")
            assert (await editor.hover(0), await editor.lenses(), await editor.hints()) == (None, {}, {})
        assert editor.shown.empty()

    edit(repo, story)


def test_a_hover_says_which_agent_a_commit_declares(w):
    repo = w.repo()
    repo.person_adds("theirs", file="new.py")
    repo.commit("-m", "Co-authored-by: Cursor Agent <cursoragent@cursor.com>")

    async def story(editor):
        editor.open(repo.path / "new.py", repo.read("new.py"))
        assert "The commit names cursor in its message." in await editor.hover(0)

    edit(repo, story)
