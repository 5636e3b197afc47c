# One job for pull requests and the queue, so that one required check covers both.
# It also keeps the whole report as an HTML artifact.
name: plangate
on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
concurrency:
  group: plangate-${{ github.event.number || github.ref }}
jobs:
  plangate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@b9cd54a3c349d3f38e8881555d616ced269862dd # v3.1.2
      - uses: OWNER/plangate@v0.1.0
        id: review
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        if: ${{ !cancelled() && steps.review.outputs.html }}
        with:
          name: plangate-report
          path: ${{ steps.review.outputs.html }}
