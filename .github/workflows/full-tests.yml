# Both engines, all seeds and sweeps, and the installs from a crate and from git.
name: full-tests
on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      # It restores no cache, so it also shows that a new machine can install every tool.
      - run: scripts/test.sh --full
