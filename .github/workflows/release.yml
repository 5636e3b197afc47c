name: release
on:
  push:
    tags: ["v*.*.*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        # The oldest images, so that the binaries run on the newer ones too.
        # Ubuntu 22.04 ends on 2027-04-17. A build on its successor needs a newer glibc wherever it runs.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - run: |
          cargo build --release --locked
          test "$(target/release/plangate --version)" = "plangate ${GITHUB_REF_NAME#v}"
          tar -czf "plangate-$(uname -s)-$(uname -m).tar.gz" LICENSE -C target/release plangate
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ matrix.runner }}
          path: plangate-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum plangate-*.tar.gz >SHA256SUMS
          echo "$GITHUB_SHA" >COMMIT
          notes="[The changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md) says what has changed, and how to upgrade."
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --notes "$notes" --generate-notes plangate-*.tar.gz SHA256SUMS COMMIT
