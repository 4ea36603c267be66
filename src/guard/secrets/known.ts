import { join } from "node:path";
import { plain } from "../../model/controls.ts";
import type { Env } from "../../process/marks.ts";
import { homeOf, isFolder, isWithin, realPath, statOf, textOf } from "../paths.ts";
import { loginFiles } from "./keys.ts";
import { secretsInFile } from "./settings-files.ts";
import { looksSecret, secretsOfSetting, vendorKeys } from "./shapes.ts";

export const MASK = "[redacted]";

/** No agent program's file tool reads a larger file. */
const READABLE_BYTES = 50_000_000;

/** Each member has a token of its own for the runner, which `env` prints. */
const memberToken = /(?<=\bTEAMWRIGHT_TOKEN=)[\da-f]{32,}/g;

interface SecretSources {
  env: Env;
  /** Variables that hold a key, whatever they are called. */
  keyVariables: readonly string[];
  /** The user's own copy of the project. */
  checkout: string;
  /** The project's files that may hold secrets, by their paths from the checkout. */
  listFiles(): Promise<string[]>;
  /** Those of `values` that the project's tracked files hold, and that are therefore no secret. */
  tracked(values: string[]): string[];
}

/**
 * The secrets that Teamwright knows of: those in variables, in tools' login files and in the project's untracked files.
 * A file is read again when it changes. No secret is ever forgotten, since a workspace may still hold an older copy.
 */
export class KnownSecrets {
  readonly #sources: SecretSources;
  readonly #loginFiles: string[];
  #projectFiles: string[] = [];
  /** For each file, what its size and times were when it was last read. */
  readonly #versions = new Map<string, string>();
  /** Each way to write a secret, with the secret itself. */
  readonly #spellings = new Map<string, string>();
  /** Git is asked only about a secret that has turned up in some text, and only once. */
  readonly #isTracked = new Map<string, boolean>();
  #isCurrent = false;

  constructor(sources: SecretSources) {
    this.#sources = sources;
    const { env, keyVariables } = sources;
    this.#loginFiles = loginFiles(homeOf(env), env);
    for (const [name, value = ""] of Object.entries(env))
      this.#learn([...secretsOfSetting(name, value), ...(keyVariables.includes(name) ? [value.trim()] : [])]);
  }

  /** Looks for project files that have been added. Changes to the files that are already known need no such call. */
  async findFiles(): Promise<this> {
    this.#projectFiles = [...new Set([...this.#projectFiles, ...(await this.#sources.listFiles())])];
    this.#readFiles();
    return this;
  }

  /** Every spelling of every secret, including those that the project's tracked files hold. */
  spellings(): string[] {
    this.#keepCurrent();
    return [...this.#spellings.keys()];
  }

  /** Replaces the known secrets in a text, and any other key that has a vendor's prefix. */
  readonly mask = (text: string): string => {
    const masked = this.#replace(text);
    // Colour codes may split a key, which is whole again wherever they are stripped.
    const joined = plain(masked);
    const maskedAgain = joined === masked ? joined : this.#replace(joined);
    return maskedAgain === joined ? masked : maskedAgain;
  };

  /**
   * The file at `path` if it holds a known secret. For a folder, a file below it that does, among the login files, the
   * project's files and their copies in `workspace`.
   */
  fileWithSecret(path: string, workspace: string): string | undefined {
    const target = realPath(path, workspace);
    const copies = this.#projectFiles.map((file) => join(workspace, file));
    const candidates = isFolder(target)
      ? [...copies, ...this.#files()].filter((file) => isWithin(realPath(file), target))
      : [target];
    return candidates.find((file) => this.#untracked(this.#foundIn(textOf(file, READABLE_BYTES))).length > 0);
  }

  #replace(text: string): string {
    const found = this.#untracked([...this.#foundIn(text), ...(text.match(vendorKeys) ?? [])]);
    const longestFirst = [...new Set(found)].sort((a, b) => b.length - a.length);
    return longestFirst.reduce((rest, spelling) => rest.replaceAll(spelling, MASK), text).replace(memberToken, MASK);
  }

  #foundIn(text: string): string[] {
    return text === "" ? [] : this.spellings().filter((spelling) => text.includes(spelling));
  }

  #untracked(spellings: string[]): string[] {
    const secretOf = (spelling: string): string => this.#spellings.get(spelling) ?? spelling;
    const unasked = spellings.map(secretOf).filter((secret) => !this.#isTracked.has(secret));
    const tracked = new Set(unasked.length > 0 ? this.#sources.tracked(unasked) : []);
    for (const secret of unasked) this.#isTracked.set(secret, tracked.has(secret));
    return spellings.filter((spelling) => !this.#isTracked.get(secretOf(spelling)));
  }

  #files(): string[] {
    return [...this.#loginFiles, ...this.#projectFiles.map((file) => join(this.#sources.checkout, file))];
  }

  /** Texts that are masked one after another, with no wait between them, share one check for changed files. */
  #keepCurrent(): void {
    if (this.#isCurrent) return;
    this.#readFiles();
    this.#isCurrent = true;
    queueMicrotask(() => {
      this.#isCurrent = false;
    });
  }

  #readFiles(): void {
    for (const file of this.#files()) {
      const stats = statOf(file);
      const version = `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
      if (!stats || this.#versions.get(file) === version) continue;
      this.#versions.set(file, version);
      const text = textOf(file);
      if (!text.includes("\0")) this.#learn(secretsInFile(file, text));
    }
  }

  #learn(values: string[]): void {
    for (const secret of values.filter(looksSecret)) {
      // The last characters of base64 depend on what follows the secret, such as the newline of `echo`.
      const bytes = Buffer.from(secret);
      const base64 = bytes.toString("base64", 0, bytes.length - (bytes.length % 3));
      const escaped = [JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed())];
      for (const spelling of [secret, ...escaped, base64]) this.#spellings.set(spelling, secret);
    }
  }
}
