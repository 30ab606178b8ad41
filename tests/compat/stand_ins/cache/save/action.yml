name: A stand-in for actions/cache/save
description: It works on local folders.
inputs:
  path: {description: As in the real action.}
  key: {description: As in the real action.}
runs: {using: node24, main: main.mjs}
