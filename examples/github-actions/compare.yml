# Copy this to .github/workflows/. Set the repository variable STRETTO to what pip should install, such as git+URL.
name: Compare
on: pull_request

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          # The merge commit, and its first parent: the branch that the pull request would go into.
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install Stretto
        env:
          STRETTO: ${{ vars.STRETTO }}
        run: pip install "$STRETTO"
      - name: Compare with the base
        run: stretto compare --base HEAD~1 --direct --fail-if-slower 5 --markdown "$GITHUB_STEP_SUMMARY"
