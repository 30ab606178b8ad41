name: A stand-in for actions/upload-artifact
description: It works on local folders.
inputs:
  name: {description: As in the real action.}
  path: {description: As in the real action.}
  overwrite: {description: As in the real action.}
  include-hidden-files: {description: As in the real action.}
runs: {using: node24, main: main.mjs}
