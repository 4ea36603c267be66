export function withheldAdvice({ names, env }: { names: string[]; env: string[] }): string {
  const them = names.length === 1 ? "it" : "them";
  return (
    `The project mentions ${names.join(", ")}, which Teamwright withheld as secret. Tests may fail or be skipped ` +
    `without ${them}. To pass ${them} on, put \`env: [${env.join(", ")}]\` in teamwright.yaml.`
  );
}
