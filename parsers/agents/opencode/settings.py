"""Where OpenCode loads prov's plugin from."""

import os

from parsers.hook_settings import Dialect, HookSettings, Script

SETTINGS = HookSettings(
    name="opencode",
    title="OpenCode",
    programs=("opencode",),
    home=".config/opencode",
    home_variable="XDG_CONFIG_HOME",
    home_below_variable="opencode",
    user_file="plugins/prov.js",
    project_file=".opencode/plugins/prov.js",
    script=Script(os.path.join(os.path.dirname(__file__), "plugin.js"), first_release_sign="const WRITERS = "),
    dialect=Dialect(
        prompt="message",
        before="before",
        after="after",
        shell="bash",
        keys={
            "hook_event_name": "event",
            "session_id": "session",
            "prompt": "parts",
            "prompt_id": "turn",
            "tool_name": "tool",
            "tool_input": "args",
            "tool_use_id": "call",
        },
        wrap=lambda text: [{"type": "text", "text": text}],
    ),
)
