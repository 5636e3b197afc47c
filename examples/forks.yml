# Under pull_request, forks and Dependabot get no secrets and a read-only token; basic.yml handles that.
# This gives a fork's code your credentials, so make the environment one that needs a reviewer's consent.
name: plangate
on: # zizmor: ignore[dangerous-triggers]
  pull_request_target:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
concurrency:
  group: plangate-${{ github.event.number || github.ref }}
jobs:
  plangate:
    runs-on: ubuntu-latest
    environment: plan-forks
    permissions:
      contents: read
      pull-requests: write
    steps:
      # This is base. plangate fetches the pull request's commit into its own private copy.
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@b9cd54a3c349d3f38e8881555d616ced269862dd # v3.1.2
      - uses: OWNER/plangate@v0.1.0
        with:
          allow-fork-plan: true
