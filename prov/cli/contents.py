"""What `prov --help` lists: the commands by task, with the daily ones first. Each summary fits on one row."""

ALIASES = {"why": "log"}

SECTIONS = {
    "Ask why": {
        "log": "Say why a line, a definition or a file is there, or is gone.",
        "why": "Another name for log.",
        "blame": "Show a file with each line's prompt in the gutter.",
        "search": "Find where something was decided, by words or a question.",
        "show": "Open a commit, a turn or a whole conversation.",
        "sessions": "List conversations, yours and your team's.",
        "status": "Show what is recorded but not yet committed or sent.",
        "serve": "Browse the code and its prompts in a local page.",
    },
    "Set up": {
        "demo": "See prov at work in a scratch repository.",
        "install": "Start recording: add hooks to your agents and to git.",
        "backfill": "Give past commits their notes, from agents' transcripts.",
        "doctor": "Check that prov is recording.",
        "completion": "Print the script that completes commands in a shell.",
        "uninstall": "Stop recording, and put hooks and settings back.",
    },
    "Review": {
        "pr": "Show a branch as a timeline of prompts, in Markdown.",
        "pr-timeline": "The same as `prov pr BASE..HEAD`.",
        "annotate": "Read a diff, and show it with its reasons.",
        "stats": "Count lines by agent, model and folder, and what survives.",
        "export": "Print the origins of each commit's lines, as JSON Lines.",
        "install-github-workflow": "Write a workflow that comments on pull requests.",
    },
    "Work on a branch": {
        "claim": "Tie this branch's work to an issue.",
        "context": "Show what has been asked and decided on this branch.",
        "handoff": "Print a brief for whoever continues this branch.",
        "conflicts": "Show the intent behind both sides of each conflict.",
    },
    "Share, or keep private": {
        "push": "Send the notes of pushed commits to your team.",
        "fetch": "Bring your team's notes.",
        "mark-private": "Keep the prompts behind a commit on this machine.",
        "redact-history": "Remove a text from all that prov has stored.",
        "notes-resolve": "Finish a `git notes merge` that stopped at conflicts.",
    },
    "Serve agents and editors": {
        "mcp": "Serve read-only MCP tools to an agent.",
        "lsp": "Serve hovers and code lenses to an editor.",
    },
    "Upkeep, which is seldom needed": {
        "settle": "Write the notes that are due.",
        "repair": "Write recovered origins down as notes.",
        "reindex": "Rebuild the index from the notes.",
        "gc": "Expire old staged edits, and drop dead notes.",
    },
}

SUMMARIES = {name: summary for section in SECTIONS.values() for name, summary in section.items()}
