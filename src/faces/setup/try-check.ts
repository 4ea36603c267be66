import { homedir } from "node:os";
import { stringify } from "yaml";
import { teamSecrets } from "../../actions/secrets.ts";
import { withheldHint } from "../../actions/withheld.ts";
import type { Settings } from "../../model/settings.ts";
import { guessOpenings, openingKeys, withOpenings } from "./openings.ts";
import { type Failure, type Trial, type TrialPlace, withTrials } from "./trial.ts";

/** How often the check is run again with more opened. Each run may get further, and show something else it lacks. */
const MOST_GUESSES = 4;

/**
 * Runs `setup` and the check as a team would. Null if they pass, and otherwise what failed, whether the sandbox is the
 * cause, and what mends it. To tell, they are run once more outside the sandbox, if the repository is `trusted`.
 */
export async function checkFault(place: TrialPlace, settings: Settings, trusted: boolean): Promise<string | null> {
  const { installation, repository, base } = place;
  const project = { folder: repository.root, base, remote: null };
  const fault = await withTrials(place, async (trial) => {
    const failure = await trial(settings);
    if (!failure) return null;
    if (settings.sandboxed && !trusted) return [describe(failure), ...guessWithoutRetry(place, settings, failure)];
    const outside = settings.sandboxed ? await trial({ ...settings, permissions: "ask", sandboxed: false }) : failure;
    if (!outside) return [describe(failure), ...(await mendSandbox(place, trial, settings, failure))];
    return [
      describe(outside),
      settings.sandboxed && "The sandbox is not the cause: it fails without it too.",
      "It ran in a new clone of your last commit. If it passes in your checkout, commit what it needs, " +
        "install it with `setup`, or list ignored files in .worktreeinclude.",
      await withheldHint(installation, project, settings),
    ];
  });
  if (!fault) return null;
  const secrets = teamSecrets(installation, project, settings);
  await secrets.findFiles();
  return secrets.mask(fault.filter(Boolean).join("\n"));
}

function describe({ command, how, output }: Failure): string {
  const lastLines = output.trim().split("\n").slice(-15).join("\n");
  return `\`${command}\` ${how}${lastLines ? `:\n${lastLines.replace(/^/gm, "  ")}` : "."}`;
}

/** Opens what the failures point to, until the trial passes or they point to nothing new. */
async function mendSandbox(place: TrialPlace, trial: Trial, settings: Settings, first: Failure): Promise<string[]> {
  const cause = "The sandbox is the cause: it passes without it.";
  let [opened, failure] = [settings, first];
  for (let guesses = 0; guesses < MOST_GUESSES; guesses++) {
    const next = openedFor(place, opened, failure);
    if (linesFor(opened, next) === "") break;
    opened = next;
    const again = await trial(opened);
    if (!again) return [cause, "It passes in the sandbox with this in teamwright.yaml:", linesFor(settings, opened)];
    failure = again;
  }
  return [
    cause,
    "Its output does not show all that it lacks. In teamwright.yaml, `readable:` and `writable:` open folders, " +
      "`sockets:` a service's Unix socket, and `hosts:` a host or a port such as 127.0.0.1:5432.",
    ...(opened === settings ? [] : ["This was not enough:", linesFor(settings, opened)]),
  ];
}

/** What can be said of a failure in the sandbox, if it may not be tried again outside. */
function guessWithoutRetry(place: TrialPlace, settings: Settings, failure: Failure): string[] {
  const lines = linesFor(settings, openedFor(place, settings, failure));
  const why = "With --config the repository's code is not run outside the sandbox, so the cause is not known.";
  return lines ? [why, "If it is the sandbox, this may mend it:", lines] : [why];
}

function openedFor({ installation: { env } }: TrialPlace, settings: Settings, failure: Failure): Settings {
  return withOpenings(settings, guessOpenings(failure, env.HOME ?? homedir(), env));
}

/** The lines of YAML that turn one configuration into the other. */
function linesFor(before: Settings, after: Settings): string {
  const changed = openingKeys.filter((key) => after[key].some((entry) => !before[key].includes(entry)));
  const list = (entries: string[]): string =>
    stringify(entries, { collectionStyle: "flow", flowCollectionPadding: false, lineWidth: 0 }).trim();
  return changed.map((key) => `  ${key}: ${list(after[key])}`).join("\n");
}
