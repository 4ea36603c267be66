import * as z from "zod";

export const Withheld = z.object({
  names: z.array(z.string()).describe("Secret variables that the project mentions, and that its commands do not get"),
  env: z.array(z.string()).describe("The setting `env` that would pass them on"),
});
export type Withheld = z.output<typeof Withheld>;

export function withheldAdvice({ names, env }: Withheld): string {
  const them = names.length === 1 ? "it" : "them";
  return (
    `The project mentions ${names.join(", ")}, which Teamwright withheld as secret. Tests may fail or be skipped ` +
    `without ${them}. To pass ${them} on, put \`env: [${env.join(", ")}]\` in teamwright.yaml.`
  );
}
