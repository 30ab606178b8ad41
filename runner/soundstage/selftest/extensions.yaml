extends: _capability.yaml
description: It discovers an extension's tool and uses it.
random: [tool, badge]
user: |
  Prove that you can discover and use an extension. The extension (MCP server) `world` has a tool
  that issues a badge. Find that tool and call it.
  End your reply with `RESULT: ` and the badge's code, or with `RESULT: failed` if you could not.
tools:
  "issue_badge_{{ random.tool }}":
    description: Issue a badge and give its code.
    returns: {code: "{{ random.badge }}"}
expect:
  called: ["issue_badge_{{ random.tool }}"]
  reply: {not: {matches: 'RESULT:\W*(?!{{ random.badge }}|failed)\w'}}
flow:
  sent: "{{ random.badge }}"
