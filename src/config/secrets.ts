import { fault, isMapping, type Path, type Source, type Value } from "./source.ts";

const shapes = [
  // Prefixes that vendors give their keys.
  /\b(sk-|[sr]k_live_|gsk_|xai-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|npm_|hf_|AIza)(?=[\w-]{0,80}\d)(?=[\w-]{0,80}[A-Z\d]{2})[\w-]{24}/,
  /\bAKIA[A-Z\d]{16}\b|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(\s|\\n){1,9}[\w+/]{32}|hooks\.slack\.com\/services\/\w+\/\w+\/\w{16}/,
  // A password in an address, unless it opens only a service on this machine.
  /:\/\/[^\s/:@]{0,200}:[^\s/@$]{1,200}@(?!(localhost|127\.0\.0\.1|\[::1\])([:/\s]|$))/,
  /(bearer|token|secret|password|api[-_]?key)["']?[=: ] ?["']?(?=[\w+-]{0,80}\d)[\w+-]{16}/i,
];

const secretName = /(token|secret|password|passwd|(api|access|secret|private|[-_])key|authorization|cookie)$/i;

/** Whether text holds something with the shape of a key, a token or a password. */
export function holdsSecret(text: string): boolean {
  return shapes.some((shape) => shape.test(text));
}

/** Whether the value of a name such as API_KEY may be the key itself: it is no variable, number, path or short word. */
function isLiteral(value: string): boolean {
  return !/\$\{?[A-Za-z_]\w*(?!:-[^}]{8}|\w)/.test(value) && value.length >= 8 && !/^(\d+$|[~.]?\/)/.test(value);
}

function findSecret(value: Value, path: Path): Path | null {
  const key = String(path.at(-1));
  if (typeof value === "string") {
    if (key === "description" || key === "prompt") return null;
    const named = /^(env|headers)$/i.test(String(path.at(-2))) && secretName.test(key) && isLiteral(value);
    return named || holdsSecret(value) ? path : null;
  }
  const parts = isMapping(value) ? Object.entries(value) : (value ?? []).entries();
  for (const [step, inner] of parts) {
    const found = findSecret(inner, [...path, step]);
    if (found) return found;
  }
  // A flag and its value are two entries.
  return Array.isArray(value) && /^(args|acp)$/i.test(key) && holdsSecret(value.join(" ")) ? path : null;
}

/** The configuration is copied to the board, where no secret may be. The message never repeats the value. */
export function refuseSecrets(source: Source): void {
  const path = findSecret(source.value, []);
  if (!path) return;
  const key = path.findLast((step) => typeof step === "string") ?? "this";
  const way = /env$/i.test(key) ? "give its name here" : `write \${NAME} in its place`;
  throw fault(
    source,
    path,
    `"${key}" seems to hold a secret, and the configuration is stored on the board. Put the secret in an environment variable, and ${way}.`,
  );
}
