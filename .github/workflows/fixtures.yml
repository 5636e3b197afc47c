# The Action, built from this checkout, on this project's own fixtures.
name: fixtures
on:
  pull_request:
    paths: [action.yml, "scripts/action-*", "src/**", "fixtures/plans/**"]
jobs:
  review:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: ./
        id: review
        continue-on-error: true
        with:
          id: fixtures
          plans: fixtures/plans/aws-realistic/plan.json
      - name: The three destroys were gated
        env:
          RESULT: ${{ steps.review.outputs.verdict }} ${{ steps.review.outputs.destroy }}
        run: '[[ $RESULT == "blocked 3" || $RESULT == "approved 3" ]]'
