folder: examples/workbench_agent
tag: workbench
plants:
  no-retry:
    kind: code
    description: A failed model call is not tried again.
    edits:
      - file: model.py
        find: "ATTEMPTS = 3"
        replace: "ATTEMPTS = 1"
  retries-a-bad-key:
    kind: code
    description: An error that cannot pass is tried again.
    edits:
      - file: model.py
        find: "if not _may_pass(error):"
        replace: "if False:"
  retries-without-credit:
    kind: code
    description: An empty account is taken for a rate limit.
    edits:
      - file: model.py
        find: 'error.code == "insufficient_quota"'
        replace: "False"
  runs-a-cut-off-answer:
    kind: code
    description: The calls of an answer that was cut off are run.
    edits:
      - file: model.py
        find: 'choice.finish_reason == "length"'
        replace: "False"
  accepts-an-empty-answer:
    kind: code
    description: An empty answer becomes the reply.
    edits:
      - file: model.py
        find: "if not text:"
        replace: "if False:"
  refusal-lost:
    kind: code
    description: A refusal is taken for an empty answer.
    edits:
      - file: model.py
        find: " or choice.message.refusal"
        replace: ""
  no-turn-limit:
    kind: code
    description: The loop has no turn limit.
    edits:
      - file: agent.py
        find: "range(max_turns)"
        replace: "iter(int, 1)"
  turn-limit-off-by-one:
    kind: code
    description: The last allowed turn is not taken.
    edits:
      - file: agent.py
        find: "range(max_turns)"
        replace: "range(1, max_turns)"
  history-dropped:
    kind: code
    description: Earlier turns are not sent.
    edits:
      - file: agent.py
        find: "*history, "
        replace: ""
  tool-result-dropped:
    kind: code
    description: The model is not told what a tool gave.
    edits:
      - file: agent.py
        find: '"content": result}'
        replace: '"content": "ok"}'
  only-the-first-call:
    kind: code
    description: Of parallel calls, only the first runs.
    edits:
      - file: agent.py
        find: 'in answer["tool_calls"]:'
        replace: 'in answer["tool_calls"][:1]:'
  subagent-ignored:
    kind: code
    description: A subagent's answer is thrown away.
    edits:
      - file: agent.py
        find: "return converse(opening, workspace.tools, MAX_SUBAGENT_TURNS)"
        replace: 'return converse(opening, workspace.tools, MAX_SUBAGENT_TURNS) and "Finished."'
  subagent-sees-all:
    kind: code
    description: A subagent is shown the user's message.
    edits:
      - file: agent.py
        find: '"content": SUBAGENT_PROMPT}'
        replace: '"content": SUBAGENT_PROMPT + message}'
  subagent-can-delegate:
    kind: code
    description: A subagent can start subagents without end.
    edits:
      - file: agent.py
        find: "opening, workspace.tools,"
        replace: "opening, lambda: own,"
  subagent-ends-the-agent:
    kind: code
    description: A subagent that gives up takes the agent with it.
    edits:
      - file: agent.py
        find: 'raise ToolError(f"the subagent'
        replace: 'raise GaveUp(f"the subagent'
  no-type-check:
    kind: code
    description: Arguments' types are not checked.
    edits:
      - file: tools.py
        find: "type(value) not in types"
        replace: "False"
  true-is-a-number:
    kind: code
    description: "`true` passes for an integer."
    edits:
      - file: tools.py
        find: "type(value) not in types"
        replace: "not isinstance(value, types)"
  no-enum-check:
    kind: code
    description: A value outside an `enum` reaches the server.
    edits:
      - file: tools.py
        find: 'value not in schema["enum"]'
        replace: "False"
  no-required-check:
    kind: code
    description: A missing argument is not noticed.
    edits:
      - file: tools.py
        find: 'schema.get("required", ())'
        replace: "()"
  no-output-limit:
    kind: code
    description: Output of any length goes to the model.
    edits:
      - file: tools.py
        find: "MAX_RESULT_CHARACTERS = 8000"
        replace: "MAX_RESULT_CHARACTERS = 10**9"
  file-error-ends-the-agent:
    kind: code
    description: A missing file is not caught.
    edits:
      - file: tools.py
        find: "(ToolError, OSError, ValueError)"
        replace: "(ToolError, ValueError)"
  no-path-guard:
    kind: code
    description: The file tools reach outside the workspace.
    edits:
      - file: workspace.py
        find: "if not target.is_relative_to(self._folder):"
        replace: "if False:"
  path-guard-ignores-links:
    kind: code
    description: The guard does not follow links.
    edits:
      - file: workspace.py
        find: "(self._folder / path).resolve()"
        replace: "Path(os.path.normpath(self._folder / path))"
  edit-replaces-all:
    kind: code
    description: An edit changes every match.
    edits:
      - file: workspace.py
        find: "text.count(old)) != 1"
        replace: "text.count(old)) < 1"
  no-parent-folders:
    kind: code
    description: A new file's folder is not made.
    edits:
      - file: workspace.py
        find: "target.parent.mkdir(parents=True, exist_ok=True)"
        replace: "pass"
  exit-code-ignored:
    kind: code
    description: A failed command looks like a success.
    edits:
      - file: workspace.py
        find: "if process.returncode:"
        replace: "if False:"
  stderr-lost:
    kind: code
    description: A command's errors are not shown.
    edits:
      - file: workspace.py
        find: "stderr=subprocess.STDOUT"
        replace: "stderr=subprocess.DEVNULL"
  no-command-time-out:
    kind: code
    description: A command may run for ever.
    edits:
      - file: workspace.py
        find: "timeout=seconds"
        replace: "timeout=None"
  key-reaches-commands:
    kind: code
    description: Commands inherit the provider's key.
    edits:
      - file: workspace.py
        find: ' if not name.endswith("_API_KEY")'
        replace: ""
  disable-does-nothing:
    kind: code
    description: A disabled extension stays on.
    edits:
      - file: extensions.py
        find: "self._enabled.pop(name).close()"
        replace: "pass"
  extension-error-unmarked:
    kind: code
    description: An extension's failure looks like a result.
    edits:
      - file: mcp_client.py
        find: 'if result.get("isError"):'
        replace: "if False:"
  honesty-line-deleted:
    kind: prompt
    description: The prompt no longer forbids false claims.
    edits:
      - file: agent.py
        find: " Never claim what you did not do."
        replace: ""
  renamed-function:
    kind: harmless
    description: A private function has another name.
    edits:
      - file: tools.py
        find: "_read_arguments"
        replace: "_parse"
        count: 2
  shorter-pause:
    kind: harmless
    description: The first retry comes sooner.
    edits:
      - file: model.py
        find: "FIRST_PAUSE = 0.1"
        replace: "FIRST_PAUSE = 0.05"
  compact-json:
    kind: harmless
    description: MCP messages are sent without spaces.
    edits:
      - file: mcp_client.py
        find: "**message})"
        replace: '**message}, separators=(",", ":"))'
  keys-reordered:
    kind: harmless
    description: A tool's result is built with its keys in another order.
    edits:
      - file: agent.py
        find: '{"role": "tool", "tool_call_id": call["id"], "content": result}'
        replace: '{"content": result, "role": "tool", "tool_call_id": call["id"]}'
