# Written by `prov install-github-workflow`. It runs none of the pull request's code.
name: prov

on:
  pull_request:
  push:
    branches: @BRANCHES@

permissions: {}

env:
  # Where prov is installed from: anything that pip takes. The repository variable PROV_SOURCE overrides it.
  PROV_SOURCE: ${{ vars.PROV_SOURCE || '@SOURCE@' }}

jobs:
  comment:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write
    concurrency:
      group: prov-comment-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    env:
      RANGE: ${{ github.event.pull_request.base.sha }}..${{ github.event.pull_request.head.sha }}
    steps:
@SETUP@
      - name: Fetch a fork's notes
        if: github.event.pull_request.head.repo.full_name != github.repository
        continue-on-error: true
        env:
          FORK: ${{ github.event.pull_request.head.repo.clone_url }}
        run: prov fetch "$FORK"
      - name: Write the timeline in the job's summary
        run: prov pr "$RANGE" >>"$GITHUB_STEP_SUMMARY"
      # A fork's token, and Dependabot's, cannot write. Their timeline is in the summary.
      - name: Comment on the pull request
        if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
        env:
          GITHUB_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: prov pr "$RANGE" --comment "$NUMBER" >/dev/null

  # A squash or a rebase on GitHub makes commits that have no notes. This finds their origins, and saves them.
  save:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
    concurrency: prov-save
    steps:
@SETUP@
      - name: Save recovered notes
        run: |
          prov repair
          prov push origin
@PAGES@
  pages:
    if: github.event_name == 'push' && github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      pages: write
      id-token: write
    concurrency: prov-pages
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
@SETUP@
      - name: Build the site of the last 50 changes
        run: |
          base=$(git rev-list --first-parent --max-count=51 HEAD | tail -n 1)
          prov pr "$base..HEAD" --html "$RUNNER_TEMP/site"
      - uses: actions/upload-pages-artifact@v4
        with:
          path: ${{ runner.temp }}/site
      - id: deploy
        uses: actions/deploy-pages@v4
