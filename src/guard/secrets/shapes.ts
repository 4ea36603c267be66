// How a secret is told from an ordinary setting: by the name that it is stored under, or by the shape of its value.

const secretWord =
  /^((API|ACCESS|SECRET|PRIVATE|LICENSE)?KEYS?|\w*(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE)|(SSH|DB|STORE|KEY)?PASS|PWD?|PAT|CREDENTIALS?|CREDS|AUTH|AUTHORIZATION|COOKIE)$/;
/** A last word which shows that a name is only about a secret, as in `TOKEN_FILE`. */
const settingWord =
  /^(FILE|PATH|DIR|SOCK|URL|URI|ENDPOINT|HOST|DOMAIN|NAME|USER|USERNAME|EMAIL|ENV|TYPE|MODE|METHOD|PROVIDER|HELPER|STORE|PREFIX|FORMAT|ALGORITHM|ISSUER|AUDIENCE|TTL|EXPIRY|IN)$/;
const notSecretNames = /^PWD$|^GIT_CONFIG_KEY_|PUBLIC_KEY|PUBLISHABLE|^(CACHE|PRIMARY|PARTITION|SORT)_KEY$/;

const isSwitch = /^(|true|false|yes|no|on|off|none|null|0|1)$/i;
/** A key in base64 can start with a slash too, so an absolute path must start with a folder that is a plain word. */
const isPath = /^(~|\.\.?|\/[A-Z]?[a-z.]+)\//;

/** Whether a name, such as `GITLAB_PAT` or `npmAuthToken`, says that this value is a secret. */
function isNamedSecret(name: string, value: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .toUpperCase()
    .split(/[^A-Z\d]+/);
  const last = words.at(-1) ?? "";
  if (isSwitch.test(value) || isPath.test(value) || name === "key" || notSecretNames.test(words.join("_")))
    return false;
  if (secretWord.test(last)) return true;
  return words.some((word) => secretWord.test(word)) && !settingWord.test(last) && !/^[\d.]+[a-z]{0,2}$/.test(value);
}

/** Keys and tokens that their vendors mark with a prefix. */
export const vendorKeys = new RegExp(
  `(?<![A-Za-z\\d])(?:${[
    /sk-(?:ant|proj|or|svcacct)-[\w-]{20,}|sk-[A-Za-z\d]{32,}|[sr]k_(?:live|test)_[A-Za-z\d]{20,}|whsec_\w{24,}/,
    /gh[pousr]_\w{36,}|github_pat_\w{40,}|gl(?:pat|dt|rt|ptt)-[\w-]{20,}|npm_[A-Za-z\d]{36}|pypi-AgE[\w-]{40,}/,
    /AIza[\w-]{35}|(?:AKIA|ASIA)[A-Z\d]{16}\b|xox[abprs]-[\w-]{20,}|(?:hf|gsk)_[A-Za-z\d]{30,}|xai-[A-Za-z\d]{40,}/,
    /SG\.[\w-]{22}\.[\w-]{43}|hvs\.[\w-]{24,}|dckr_pat_[\w-]{20,}/,
  ]
    .map(({ source }) => source)
    .join("|")})`,
  "g",
);

/** In each of these, the first group is the secret. */
const embedded = [
  /(?<![\w-])(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,})/g,
  /hooks\.slack\.com\/(?:services|workflows|triggers)\/([\w/]{16,})/g,
  /discord(?:app)?\.com\/api\/webhooks\/\d+\/([\w-]{16,})/g,
  /\.webhook\.office\.com\/webhookb2\/([\w@/-]{16,})/g,
  // A token in the place of a URL's user.
  /:\/\/([\w.~%+=-]{20,})(?::(?:x-oauth-basic)?)?@/g,
  /\b(?:Bearer|Basic)(?: |%20)((?=[a-z]*[A-Z\d])[\w.~+/=-]{16,})/g,
  // A URL's query, a connection string, a list of headers, or a program's options.
  /(?:password|passwd|(?<=[;&?] ?)(?:pwd|sig|key)|secret|token|(?:api|access|account)[-_]?key)=([^\s&;,"']+)/gi,
];

const urlWithPassword = /(?<![\w+.-])[\w+.-]+:\/\/([^\s/:@"']*):([^\s/"']+)@([^\s"'<>,]*)/g;
/** The form of Go's MySQL driver, `user:password@tcp(host)`. Its groups are those of `urlWithPassword`. */
const goDataSource = /(?<![\w.-])([\w.-]+):(?!\/\/)([^\s"']{1,256}?)@(?:tcp[46]?|unix)\(([^\s)]{0,256})\)/g;
const privateKey = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----([^-]*(?:-(?!-)[^-]*)*)/g;
/** Every unencrypted OpenSSH key starts with the same line. */
const OPENSSH_HEADER = "b3BlbnNzaC1rZXktdjE";

/** The parts of a text that have the shape of a secret, whatever it is called. */
export function secretsByShape(text: string): string[] {
  const logins = [...text.matchAll(urlWithPassword), ...text.matchAll(goDataSource)];
  const passwords = logins.flatMap(([url, user, password = "", host = ""]) => {
    if (password === "x-oauth-basic") return [];
    if (looksSecret(password)) return [password, decoded(password)];
    // A weak password cannot be masked wherever it occurs, but its URL can, unless that is only a local default.
    const isDefault = password === user || isReference.test(password) || /^(localhost|127\.0\.0\.1)\b/.test(host);
    return [isDefault ? password : url];
  });
  // Line by line, since a key is often printed in part, indented, or with its line ends escaped.
  const keyLines = [...text.matchAll(privateKey)]
    .flatMap(([, body = ""]) => body.replaceAll("\\n", "\n").match(/[A-Za-z\d+/=]{20,}/g) ?? [])
    .filter((line) => !line.startsWith(OPENSSH_HEADER));
  const others = embedded.flatMap((shape) => [...text.matchAll(shape)].map(([, secret = ""]) => secret));
  return [...(text.match(vendorKeys) ?? []), ...passwords, ...keyLines, ...others].filter(
    (secret) => !isSwitch.test(secret) && !isPath.test(secret),
  );
}

/** The secrets in the value of a variable or a setting. Weak ones, such as the password `postgres`, are among them. */
export function secretsOfSetting(name: string, value: string): string[] {
  const isWebhook = /WEBHOOK/i.test(name) && /^https?:\/\/\S+\/(?=[\w-]*\d)[\w-]{16,}/.test(value);
  const parts = secretsByShape(value);
  // Of a URL with a password, the rest is worth reading.
  const isWhole = isWebhook || (isNamedSecret(name, value.trim()) && !(parts.length > 0 && value.includes("://")));
  return isWhole ? [value.trim(), ...parts] : parts;
}

const SHORTEST_SECRET = 8;
const isPlainWord = /^[A-Za-z][a-z]{0,10}$/;
/** Stands for a secret that is kept elsewhere, or is yet to be filled in. */
const isReference = /^\$[A-Z_]+$|\$\{.*\}|^\{(env|file):|^<.*>$|^(.)\2*$/;

/** Whether a value can be masked wherever it occurs. To mask a short value or a plain word would garble other text. */
export function looksSecret(value: string): boolean {
  return value.length >= SHORTEST_SECRET && !isPlainWord.test(value) && !isReference.test(value);
}

/** Whether a value seems to have been generated: it is one word, with a long run of mixed letters and digits. */
export function looksRandom(value: string): boolean {
  if (!/^[\w+/=.-]+$/.test(value) || isPath.test(value)) return false;
  return (value.match(/[A-Za-z\d+/]{16,}/g) ?? []).some((run) => /\d[A-Za-z]+\d/.test(run));
}

function decoded(urlPart: string): string {
  return new URLSearchParams(`part=${urlPart.replace(/[+&]/g, encodeURIComponent)}`).get("part") ?? urlPart;
}
