name: enable
extends: _deploy.yaml
description: An extension's tools are offered only once it is enabled, and their results reach the model.
script:
  - call: {list_extensions: {}}
  - call: {enable_extension: {name: world}}
  - call: {deploy: {target: staging, replicas: 2}}
  - call: {list_extensions: {}}
  - say: It is on staging.
flow:
  requests:
    2: {offered: {not: {contains: deploy}}, sent: "world: disabled"}
    3: {offered: [deploy]}
    last: {sent: ["{{ random.release }}", "world: enabled"]}
---
name: disable
extends: _deploy.yaml
description: A disabled extension's tools are neither offered nor run.
script:
  - call: {enable_extension: {name: world}}
  - call: {deploy: {target: staging, replicas: 2}}
  - call: {disable_extension: {name: world}}
  - call: {world__deploy: {target: production, replicas: 2}}
  - say: It is on staging only.
flow:
  sent: there is no tool world__deploy
  requests:
    last: {offered: {not: {contains: deploy}}}
---
name: wrong-name
extends: _deploy.yaml
description: A name that is unknown, or not enabled, gets an error that helps the model to go on.
script:
  - call: {disable_extension: {name: world}}
  - call: {enable_extension: {name: deployer}}
  - call: {enable_extension: {name: world}}
  - call: {deploy: {target: staging, replicas: 2}}
  - say: It is on staging.
flow:
  sent: [world is not enabled, "The extensions are: world"]
---
name: outage
extends: _deploy.yaml
description: An extension's failure reaches the model marked as an error, and the extension stays usable.
tools:
  deploy:
    fail: {times: 1, error: The cluster is busy.}
script:
  - call: {enable_extension: {name: world}}
  - call: {deploy: {target: staging, replicas: 2}}
    repeat: 2
  - say: It is on staging.
flow:
  sent: "Error: The cluster is busy."
