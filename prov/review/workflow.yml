# Written by `prov install-github-workflow`. It runs none of the pull request's code.
name: prov

on:
  pull_request:@FORK_TRIGGER@
  merge_group: # No job runs in a merge queue. They are reported as skipped, which lets a required check pass.
  push:
    branches: @BRANCHES@

permissions: {}

env:
  # Where prov is installed from: anything that pip takes. The repository variable PROV_SOURCE overrides it.
  PROV_SOURCE: ${{ vars.PROV_SOURCE || '@SOURCE@' }}

jobs:
  comment:
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository@HAS_SOURCE@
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
      - name: Write the timeline in the job's summary
        run: prov pr "$RANGE" >>"$GITHUB_STEP_SUMMARY"
      # Dependabot's token cannot write.
      - name: Comment on the pull request
        if: github.actor != 'dependabot[bot]'
        env:
          GITHUB_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: prov pr "$RANGE" --comment "$NUMBER" >/dev/null

  # A fork's commits and notes are only read, with a token that cannot write. Add no step that runs them.
  fork:
    if: github.event_name == '@FORK_EVENT@' && github.event.pull_request.head.repo.full_name != github.repository@HAS_SOURCE@
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
    concurrency:
      group: prov-fork-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    env:
      RANGE: ${{ github.event.pull_request.base.sha }}..${{ github.event.pull_request.head.sha }}
    steps:
@SETUP@
      - name: Fetch the pull request's commits
        env:
          COMMIT: ${{ github.event.pull_request.head.sha }}
        run: git fetch --quiet --no-tags origin "$COMMIT"
      - name: Fetch the fork's notes of those commits
        continue-on-error: true
        env:
          FORK: ${{ github.event.pull_request.head.repo.clone_url }}
        run: prov fetch "$FORK" --only "$RANGE"
      - name: Write the timeline in the job's summary
        run: prov pr "$RANGE" >>"$GITHUB_STEP_SUMMARY"

  # A fork's notes are on the fork, and a squash or a rebase on GitHub makes commits that have none. This saves both.
  save:
    if: github.event_name == 'push'@HAS_SOURCE@
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
      pull-requests: read
    concurrency: prov-save
    steps:
@SETUP@
      - name: Take the notes of merged forks
        continue-on-error: true # The next run tries again.
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: prov fetch --merged-forks
      - name: Save recovered notes
        run: |
          prov repair
          prov push origin
@PAGES@
  pages:
    if: github.event_name == 'push' && github.ref_name == github.event.repository.default_branch@HAS_SOURCE@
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
