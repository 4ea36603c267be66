# Takes a goal and opens a pull request. See docs/overnight.md#in-ci. This example has not been run on GitHub.
name: Teamwright
on:
  workflow_dispatch:
    inputs:
      goal: { required: true }
permissions:
  contents: write
  pull-requests: write
jobs:
  team:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      TEAM: ci-${{ github.run_id }}-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - name: Install
        env:
          URL: ${{ vars.TEAMWRIGHT_GIT_URL }}
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap socat
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          git clone --depth 1 "$URL" "$RUNNER_TEMP/teamwright"
          npm install --global "$RUNNER_TEMP/teamwright"
          cat > "$RUNNER_TEMP/trusted.yaml" <<'END'
          agent: builtin
          setup: npm ci
          check: npm test
          permissions: sandbox
          budget: { usd: 10, minutes: 60 }
          END
      - name: Run the team
        env:
          GOAL: ${{ inputs.goal }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: teamwright run --team "$TEAM" --config "$RUNNER_TEMP/trusted.yaml" -- "$GOAL"
      - name: Open a pull request, as a draft if the team did not finish
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          teamwright report --team "$TEAM" >> "$GITHUB_STEP_SUMMARY"
          gh auth setup-git
          teamwright pr --team "$TEAM" --base "$GITHUB_REF_NAME"
