# Each of the plugin's hooks reads this into its own shell, with `event` set. It always exits 0.
data=${CLAUDE_PLUGIN_DATA:-/dev/null}

# When a session starts, prov leaves the paths of its interpreter and its code here: they start faster than `prov`.
if [ "$event" != SessionStart ] && [ -r "$data/boot" ] && { read -r python && read -r boot; } <"$data/boot" &&
  [ -x "$python" ] && [ -f "$boot" ]; then
  "$python" -I -S "$boot" hook claude --plugin 2>/dev/null && exit 0
elif command -v prov >/dev/null 2>&1; then
  [ ! -e "$data/missing" ] || rm -f "$data/missing"
  prov hook claude --plugin 2>/dev/null && exit 0
fi

# prov is gone. Leave a gap, unless `prov install` has put hooks here that answer for themselves.
{
  { read -r common && read -r root; } <<EOF &&
$(git -C "${CURSOR_PROJECT_DIR:-.}" rev-parse --path-format=absolute --git-common-dir --show-toplevel)
EOF
    ! grep -qs 'gap\.absent' "$root/.claude/settings.local.json" "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json" &&
    true >"$common/prov/gap.absent"
} 2>/dev/null

if [ "$event" = SessionStart ] && [ ! -e "$data/missing" ] && ! command -v prov >/dev/null 2>&1; then
  { rm -f "$data/boot"; echo >"$data/missing"; } 2>/dev/null
  echo '{"systemMessage": "prov is not on PATH, so the prov plugin records nothing. Run `uv tool install .` in a clone of prov, then restart Claude Code."}'
else
  echo '{}' # Cursor runs these hooks too, and takes silence for a failure
fi
exit 0
