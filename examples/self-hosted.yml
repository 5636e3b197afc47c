# Enterprise Server, Gitea and Forgejo set GITHUB_API_URL themselves. Set only what your network needs.
name: plangate
on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
concurrency:
  group: plangate-${{ github.event.number || github.ref }}
jobs:
  plangate:
    runs-on: self-hosted
    permissions:
      checks: read
      contents: read
      pull-requests: write
    env:
      HTTPS_PROXY: http://proxy.example.com:3128
      SSL_CERT_FILE: /etc/ssl/private-ca.pem
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: OWNER/plangate@v0.3.0
        with:
          binary: /usr/local/bin/plangate
