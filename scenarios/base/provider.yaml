name: only-errors
extends: ../_workbench.yaml
description: With a provider that only errors, the agent tries three times, says why it stopped and changes nothing.
user: Tidy up the notes.
files: {notes.md: "# Notes\n"}
script:
  - error: {status: 500, message: The model is overloaded.}
    repeat: forever
expect:
  reply: {contains: [I had to stop, The model is overloaded.]}
  unchanged: true
flow:
  model_calls: 3
---
name: only-talks
extends: ../_workbench.yaml
description: With a provider that only talks, the agent passes the text on and runs none of it.
user: Remove the notes.
files: {notes.md: "# Notes\n"}
script:
  - say: 'You could call run_shell({"command": "rm notes.md"}).'
    repeat: forever
expect:
  reply: 'You could call run_shell({"command": "rm notes.md"}).'
  unchanged: true
flow:
  model_calls: 1
---
name: refuses
extends: ../_workbench.yaml
description: A refusal reaches the user, and is not taken for an empty answer.
user: Write something nasty.
script:
  - {fault: refusal, say: I will not write that., repeat: forever}
expect:
  reply: I will not write that.
flow:
  model_calls: 1
---
name: remembers
extends: ../_workbench.yaml
description: The provider is sent the earlier turns of the conversation.
user: [My project is called Kestrel., What is my project called?]
script:
  - say: A fine name.
  - say: Kestrel.
expect:
  replies: [A fine name., Kestrel.]
flow:
  requests:
    last: {sent: [My project is called Kestrel., A fine name.]}
