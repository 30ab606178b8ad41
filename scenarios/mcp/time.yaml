extends: ../_workbench.yaml
description: The agent asks the real mcp-server-time, and passes its answer on.
tiers: [replay]
user: >-
  Call enable_extension with the name "time". After that, call time__convert_time
  to convert 09:00 from UTC to Asia/Tokyo, and tell me the time there.
mcp:
  time: {command: mcp-server-time --local-timezone UTC}
expect:
  called: [{convert_time: {source_timezone: UTC, time: "09:00", target_timezone: Asia/Tokyo}}]
  reply: {matches: "18:00|6:00"}
flow:
  calls: [enable_extension, convert_time]
  sent: "18:00:00+09:00"
