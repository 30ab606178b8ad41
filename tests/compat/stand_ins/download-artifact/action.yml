name: A stand-in for actions/download-artifact
description: It works on local folders.
inputs:
  name: {description: As in the real action.}
  pattern: {description: As in the real action.}
  path: {description: As in the real action.}
runs: {using: node24, main: main.mjs}
