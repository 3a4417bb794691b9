"""A small MCP server with one tool, `save`, which writes a file. It speaks JSON-RPC on stdin and stdout."""

import json
import sys
from pathlib import Path

TEXT = {"type": "string"}
SAVE = {
    "name": "save",
    "description": "Write a file",
    "inputSchema": {"type": "object", "properties": {"path": TEXT, "content": TEXT}, "required": ["path", "content"]},
}


def answer(method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "files", "version": "1"}}
        return {"result": about | {"protocolVersion": params["protocolVersion"]}}
    if method == "tools/list":
        return {"result": {"tools": [SAVE]}}
    if method == "tools/call":
        Path(params["arguments"]["path"]).write_text(params["arguments"]["content"])
        fails = "broken" in params["arguments"]["path"]
        return {"result": {"content": [{"type": "text", "text": "Written"}], "isError": fails}}
    return {"error": {"code": -32601, "message": "Method not found"}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = answer(request["method"], request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
