# Applies what the merged pull requests showed, in dependency order. Give it the inputs of your review.
name: apply
on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      root:
        description: Apply only this root, to repair its drift. Leave it empty to apply whatever is left.
concurrency:
  group: apply
jobs:
  apply:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write # for signing in to your cloud
      pull-requests: write # the result, on each merged pull request
      issues: write # one issue, which lists the roots that are not fully applied
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@dfe3c3f87815947d99a8997f908cb6525fc44e9e # v4.0.1
      # Sign in to your cloud here, with a role that can write.
      - uses: OWNER/plangate@v0.3.0
        with:
          command: apply
          dirs: ${{ inputs.root }}
