import { packageFile } from "../prompts/prompt.ts";

/** The command that runs this same copy of Teamwright. */
export function selfCommand(): string[] {
  return [process.execPath, packageFile("bin", "teamwright.js")];
}
