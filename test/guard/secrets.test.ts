// biome-ignore-all lint/suspicious/noTemplateCurlyInString: settings files refer to variables in this way
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { teamSecrets } from "../../src/actions/secrets.ts";
import { git, makeRepo, scratch, write } from "../support/repo.ts";

const settings = { providers: { local: { apiKeyEnv: "MINE" } }, agents: {}, peers: {} };
const secretsOf = (env, folder = scratch()) =>
  teamSecrets({ env: { HOME: scratch(), ...env }, cwd: folder }, { folder, base: null, remote: null }, settings);
const included = { ".gitignore": ".env*\nlocal/\n", ".worktreeinclude": ".env*\nlocal/\n" };

test("keys, tokens and passwords are masked, and ordinary values stay", () => {
  const table = [
    ["GITHUB_TOKEN", "token-value", "[redacted]"],
    ["MINE", "named-value", "[redacted]"],
    ["TEAMWRIGHT_DB", "postgres://me:db-password@db/x", "postgres://me:[redacted]@db/x"],
    ["GO_DB", "app:made/up-1@tcp(db:3306)/app", "app:[redacted]@tcp(db:3306)/app"],
    ["GO_TEST_DB", "root:root@tcp(localhost:3306)/test"],
    ["CACHE", "redis://:pw@cache", "[redacted]"],
    [
      "ALERTS",
      "https://hooks.slack.com/services/T0/B0/madeUp0123456789",
      "https://hooks.slack.com/services/[redacted]",
    ],
    ["SSH_KEY_PATH", "/some/long/path"],
    ["MAX_TOKENS", "100000000"],
    ["PGPASSWORD", "postgres"],
    ["TEST_DB", "postgres://postgres:postgres@localhost/test"],
    ["USE_TOKEN", "true"],
  ];
  const { mask } = secretsOf(Object.fromEntries(table));
  expect(table.map(([, value]) => mask(value))).toEqual(table.map(([, value, masked]) => masked ?? value));
  expect(mask(`key=sk-ant-${"a".repeat(40)}.`)).toBe("key=[redacted].");
});

test("a secret is found plain, in JSON, in a URL and in base64", async () => {
  const [HOME, folder] = [scratch(), scratch()];
  const secrets = fc.string({ minLength: 8 }).map((text) => `s-${text.replaceAll("$", "")}s`);
  const property = fc.property(secrets, (secret) => {
    const { mask } = secretsOf({ HOME, API_KEY: secret }, folder);
    const spellings = [secret, JSON.stringify(secret), encodeURIComponent(secret), btoa(`${secret}\n`)];
    expect(spellings.map(mask)).toEqual([
      "[redacted]",
      '"[redacted]"',
      "[redacted]",
      expect.stringMatching(/^\[redacted\].{4}$/),
    ]);
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test.each([
  [".m2/settings.xml", "<server><username>ada</username>\r\n<password>@</password></server>"],
  [".gradle/gradle.properties", "org.gradle.caching=true\nnexusPassword = @\n"],
  [".yarnrc.yml", "npmScopes:\n  ours:\n    npmAuthToken: @ # for CI\n"],
  [".yarnrc", '"//registry.example/:_authToken" "@"\n'],
  [".npmrc", "//registry.example:8443/npm/:_authToken=@\r\n"],
  [".cargo/credentials.toml", '[registry]\ntoken = "@"\n'],
  [".bundle/config", '---\nBUNDLE_GEMS__EXAMPLE: "@"\n'],
  [".nuget/NuGet/NuGet.Config", '<add key="ClearTextPassword" value="@" />'],
  [".docker/config.json", '{"auths":{"registry.example":{"auth":"@"}}}'],
  [".config/gh/hosts.yml", "git.example:\n    oauth_token: @\n"],
  [".aws/credentials", "[default]\naws_secret_access_key = @\n"],
  [".netrc", "machine git.example login ada password @\n"],
  [".pgpass", "db:5432:*:ada:@\n"],
])("the login in ~/%s is masked, and the rest of the file is not", (file, template) => {
  const HOME = scratch();
  const text = template.replace("@", "made-up-login-0123456789");
  write(HOME, { [file]: text });
  expect(secretsOf({ HOME }).mask(text)).toBe(template.replace("@", "[redacted]"));
});

test("the secrets of included files and of a remote's URL are masked, unless the base's files hold them", async () => {
  const example = `ghp_${"a1".repeat(18)}`;
  const repo = makeRepo({ ...included, "docs.md": `Use dev-secret-1 or ${example}.\n` });
  git(repo, "remote", "add", "origin", "https://ada:made-up-remote-1@git.example/a.git");
  const keyLine = "MadeUpKeyLine0123456789MadeUpKeyLine0123456789";
  write(repo, {
    ".env": [
      '\uFEFFexport API_TOKEN="made up token 1" # ours',
      "SALT=9f8a7b6c5d4e3f2a1b0c",
      "JWT_SECRET=dev-secret-1",
      "DB_PASSWORD=postgres",
      "OTHER_TOKEN=${API_TOKEN}",
      "MODEL=claude-sonnet-4-5-20250929",
    ].join("\r\n"),
    "local/master.key": "0f1e2d3c4b5a69788796a5b4c3d2e1f0\n",
    "local/settings.py": "SECRET_KEY = 'made-up#django'\nDB_PASSWORD = os.getenv('DB_PASSWORD')\n",
    "local/account.json": JSON.stringify({ pem: `-----BEGIN PRIVATE KEY-----\n${keyLine}\n-----END PRIVATE KEY-----` }),
  });
  const { mask } = await secretsOf({}, repo).findFiles();
  const hidden = ["made up token 1", "9f8a7b6c5d4e3f2a1b0c", "0f1e2d3c4b5a69788796a5b4c3d2e1f0", "made-up#django"];
  expect([...hidden, keyLine, "made-up-remote-1"].filter((secret) => mask(secret) !== "[redacted]")).toEqual([]);
  const readable = `dev-secret-1 ${example} postgres \${API_TOKEN} claude-sonnet-4-5-20250929 os.getenv('DB_PASSWORD')`;
  expect(mask(readable)).toBe(readable);
});

test("a secret that is added later is masked, and one that is removed stays masked", async () => {
  const [repo, HOME] = [makeRepo(included), scratch()];
  write(repo, { ".env": "TOKEN=made-up-first\n" });
  const secrets = await secretsOf({ HOME }, repo).findFiles();
  write(repo, { ".env": "TOKEN=made-up-second\n", "local/new.yml": "password: made-up-third\n" });
  write(HOME, { ".gradle/gradle.properties": "repoPassword=made-up-fourth\n" });
  expect(secrets.mask("made-up-first made-up-second made-up-fourth")).toBe("[redacted] [redacted] [redacted]");
  expect((await secrets.findFiles()).mask("made-up-third")).toBe("[redacted]");
});

test("a file with a secret is found by its path, as a copy, and below a folder", async () => {
  const [repo, workspace] = [makeRepo(included), scratch()];
  const files = { ".env": "TOKEN=made-up-first\n", ".env.test": "DEBUG=true\n" };
  write(repo, files);
  write(workspace, { ...files, "copy.txt": "made-up-first", "src/a.ts": "" });
  const secrets = await secretsOf({}, repo).findFiles();
  const found = [".env", "copy.txt", ".", ".env.test", "src", "new"].map((path) =>
    secrets.fileWithSecret(path, workspace),
  );
  expect(found).toEqual([...[".env", "copy.txt", ".env"].map((file) => join(workspace, file)), ...Array(3)]);
});
