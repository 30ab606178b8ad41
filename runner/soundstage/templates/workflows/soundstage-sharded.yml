# The merge gate for a large suite, in place of soundstage.yml. Make its `soundstage` check required.
name: Soundstage in shards

on:
  pull_request:
  merge_group:
  push:
    branches: [main] # keeps the baseline
  workflow_dispatch: # lets a re-record run the gate again

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1/3, 2/3, 3/3]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: OWNER/soundstage@main
        with:
          shard: ${{ matrix.shard }}

  soundstage:
    needs: shard
    # GitHub counts a skipped required check as passed, so this job runs whatever became of the shards.
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
      actions: read # the baseline
      pull-requests: write # the comment
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          pattern: soundstage-shard-*
          path: ${{ runner.temp }}/shards
      - uses: OWNER/soundstage@main
        with:
          merge: ${{ runner.temp }}/shards
