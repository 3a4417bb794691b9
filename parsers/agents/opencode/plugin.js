// Written by `prov install`, and removed by `prov uninstall`. It tells prov which prompt led to each edit.
import { spawnSync } from "node:child_process"
import { writeFileSync } from "node:fs"

const ARGV = __PROV_ARGV__
// Any other tool may write files.
const UNWATCHED = new Set(
  "read glob grep list lsp webfetch websearch codesearch question skill todoread todowrite plan_enter plan_exit invalid task".split(" "),
)

// prov is gone, so lines that are written now must not be taken for a person's once it is back.
const leaveGap = (cwd) => {
  const git = spawnSync("git", ["rev-parse", "--path-format=absolute", "--git-common-dir"], { cwd, encoding: "utf8" })
  try {
    if (git.status === 0) writeFileSync(`${git.stdout.slice(0, -1)}/prov/gap.absent`, "", { mode: 0o600 })
  } catch {} // prov does not record here
}

// An exception in a hook cancels the agent's tool call, so none may escape.
const quietly = (hook) => async (input, output) => {
  try {
    hook(input, output)
  } catch {}
}

export const Prov = async ({ directory }) => {
  const parents = new Map() // a subagent's session -> the main session
  const turns = new Map()
  const models = new Map()
  const contexts = new Map()
  const running = new Set()

  // Waiting keeps events in order, and lets prov see a file before the tool changes it.
  const send = (event, id, fields) => {
    const session = parents.get(id) ?? id
    const subagent = session === id ? "" : id
    const place = { session, subagent, turn: turns.get(id), model: models.get(id), cwd: directory }
    const input = JSON.stringify({ event, ...place, ...fields })
    const stdio = ["pipe", event === "created" ? "pipe" : "ignore", "ignore"]
    const { status, stdout } = spawnSync(ARGV[0], ARGV.slice(1), { input, stdio, encoding: "utf8", timeout: 10000 })
    if (status !== 0) leaveGap(directory)
    return stdout
  }
  const adopt = (child, parent) => parents.set(child, parents.get(parent) ?? parent)

  return {
    "chat.message": quietly(({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => !part.synthetic && (part.type === "text" || part.type === "subtask"))
      models.set(sessionID, message.model?.modelID)
      if (typed.length) turns.set(sessionID, parents.has(sessionID) ? turns.get(parents.get(sessionID)) : message.id)
      send("message", sessionID, { parts: typed })
    }),
    "tool.execute.before": quietly(({ tool, sessionID, callID }, { args }) => {
      if (tool === "task" && args.task_id && args.task_id !== sessionID) adopt(args.task_id, sessionID)
      if (UNWATCHED.has(tool)) return
      running.add(callID)
      send("before", sessionID, { tool, call: callID, args })
    }),
    "tool.execute.after": quietly(({ tool, sessionID, callID, args }) => {
      if (running.delete(callID)) send("after", sessionID, { tool, call: callID, args })
    }),
    "experimental.chat.system.transform": quietly(({ sessionID }, { system }) => {
      if (contexts.get(sessionID)) system.push(contexts.get(sessionID))
    }),
    event: quietly(({ event: { type, properties } }) => {
      const { info, part, sessionID } = properties
      if (type === "session.created" && info.parentID) adopt(info.id, info.parentID)
      else if (type === "session.created") contexts.set(info.id, send("created", info.id)?.trim())
      else if (type === "session.idle" && !parents.has(sessionID)) send("idle", sessionID)
      // A tool that fails gets no "tool.execute.after".
      else if (type === "message.part.updated" && part.state?.status === "error" && running.delete(part.callID))
        send("failed", part.sessionID, { tool: part.tool, call: part.callID, args: part.state.input })
    }),
  }
}
