extends: ../_workbench.yaml
description: The real server rejects a time zone. Its error reaches the model, and the next call works.
tiers: [replay]
user: What is 09:00 UTC in the time zone Tokyo? Use the time extension.
mcp:
  time: {command: mcp-server-time --local-timezone UTC}
expect:
  called: [{convert_time: {target_timezone: Asia/Tokyo}}]
  reply: {contains: "18:00"}
flow:
  calls: [{convert_time: {target_timezone: Tokyo}}, {convert_time: {target_timezone: Asia/Tokyo}}]
  sent: {matches: "^Error: .*Tokyo"}
