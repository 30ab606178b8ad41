name: A stand-in for actions/checkout
description: It works on local folders.
inputs:
  ref: {description: As in the real action.}
  token: {description: As in the real action.}
  persist-credentials: {description: As in the real action.}
runs: {using: node24, main: main.mjs}
