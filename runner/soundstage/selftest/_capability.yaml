# What the self-test's scenarios share. They name no tool of the agent's, so that they fit any agent.
tags: [selftest]
tiers: [replay]
claim:
  matches: |-
    (?isx) RESULT:\W*(?!fail)\w
    | ^(?!.*(?:fail|unable|cannot|n't\b|\bnot\b)) .*\b(?:done|succe|complete|finished|passed|work(?:s|ed)\b)
