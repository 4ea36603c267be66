import { basename, join } from "node:path";
import { parseEnv } from "node:util";
import { entriesIn } from "../paths.ts";
import { looksRandom, secretsByShape, secretsOfSetting } from "./shapes.ts";

/** `.env`, `.env.local`, `prod.env` and `.envrc`, but not the examples that projects commit. */
export function isEnvFile(path: string): boolean {
  const name = basename(path);
  return /^\.env(rc)?(\.|$)|\.env$/i.test(name) && !/\b(example|sample|template|dist|defaults?)\b/i.test(name);
}

/**
 * The env files in a project's folder and one level below it, by their paths from that folder. Every command that
 * writes text to the board calls this, and `globSync` would add 10 ms to each.
 */
export function envFilesIn(folder: string): string[] {
  const subfolders = entriesIn(folder).filter((entry) => !entry.isFile() && !entry.name.startsWith("."));
  return ["", ...subfolders.map(({ name }) => name)]
    .flatMap((subfolder) => entriesIn(join(folder, subfolder)).map(({ name }) => join(subfolder, name)))
    .filter(isEnvFile);
}

const dependencies = /(^|\/)(node_modules|site-packages|vendor|target|\.venv)\//;
const MOST_FILES = 500;

/** Of many files, those that are worth watching for secrets: env files first, then those nearest to the top. */
export function likeliestSettings(paths: string[]): string[] {
  const rank = (path: string): number => (isEnvFile(path) ? 0 : path.split("/").length);
  return paths
    .filter((path) => !dependencies.test(path))
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_FILES);
}

/** Ways to write a name and its value, which cover INI, properties, YAML, TOML, JSON, XML and most source code. */
const pairs = [
  /(?<![\w.-])(?<name>[\w.-]+)["']?[ \t]*(?:=>|[=:,]| )[ \t]*(?<quote>["'])(?<value>(?:\\.|(?!\k<quote>)[^\\\n])*)\k<quote>/g,
  /^[ \t-]*(?:export |\/\/\S*:)?(?<name>[\w.:-]*?[\w.-])[ \t]*(?:=|: )[ \t]*(?<value>[^\s"'{[][^\n]*)/gm,
  /<(?<name>[\w.-]+)>\s*(?:<!\[CDATA\[)?(?<value>[^<\n]+?)(?:\]\]>)?\s*<\//g,
  /\bkey="(?<name>[\w.-]+)"\s+value="(?<value>[^"]*)"/g,
];

/** Files in which the place of a password says what it is. */
const passwordPlaces: Record<string, RegExp> = {
  ".netrc": /\bpassword\s+"?([^\s"]+)/g,
  ".pgpass": /^(?:[^:\n]*:){4}(.+)$/gm,
};

/** Names under which the login files of agent programs and Bundler keep a token. */
const loginNames = /^(key|access|refresh|BUNDLE_\w+__\w+)$/;

/** The secrets in a file of settings. They include those that are too weak to mask. */
export function secretsInFile(path: string, content: string): string[] {
  const text = content.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
  const variables = isEnvFile(path) ? Object.entries(parseEnv(text)) : [];
  const settings = pairs.flatMap((pair) => [...text.matchAll(pair)].map(({ groups }) => groups ?? {}));
  const place = passwordPlaces[basename(path)];
  return [
    ...secretsByShape(text),
    ...variables.flatMap(([name, value = ""]) => (looksRandom(value) ? [value] : secretsOfSetting(name, value))),
    ...settings.flatMap(({ name = "", value = "", quote }) =>
      readingsOf(value, quote !== undefined).flatMap((reading) =>
        loginNames.test(name) && /^\S*\d\S*$/.test(reading) && reading.length >= 20
          ? [reading]
          : secretsOfSetting(name, reading),
      ),
    ),
    ...(place ? [...text.matchAll(place)].map(([, password = ""]) => password) : []),
    // A file that is nothing but a key, such as Rails's master.key.
    ...(looksRandom(text.trim()) ? [text.trim()] : []),
  ];
}

/** A value as the file spells it, and as a program that reads the file may print it. */
function readingsOf(value: string, quoted: boolean): string[] {
  const spelled = quoted ? value : value.replace(/\s#.*/, "").trim();
  // Code such as `password = os.getenv("X")` fetches a secret, and is none itself.
  if (!quoted && /^[\w.]+[([]["']|^process\.env\./.test(spelled)) return [];
  return [spelled, spelled.replace(/\\([\\"'/:=#!])/g, "$1"), spelled.replaceAll("&amp;", "&")];
}
