// Makes the archives in this folder, on Linux: node test/store/format-1/make.ts BUILT_CHECKOUT_OF_8ffeba7
// That program runs three teams on one board, with default settings and the default home. Each has the tasks `first`,
// `second` and `third` in a chain. The team `done` ends. In the others, the agent of `second` writes its file, and then
// asks a question (`paused`) or has its runner killed (`killed`).
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { machineId } from "../../../src/process/identity.ts";
import { call, say, startModel, steps, writeFile } from "../../support/model.ts";
import { startPostgres } from "../../support/postgres.ts";
import { about } from "../../support/project.ts";
import { git, write } from "../../support/repo.ts";
import { archiveOf, filesBelow, replaceBelow } from "./archive.ts";

const released = realpathSync(process.argv[2] ?? "");
const plan = `goal: Write three files
check: test -f README.md
tasks:
  - { id: first, title: Write the first file }
  - { id: second, title: Write the second file, after: [first] }
  - { id: third, title: Write the third file, run: echo third > third.txt, after: [second] }
`;

let current: { team: string; runner: ChildProcess };
const model = await startModel((request) => {
  if (request.tools.includes("report_submit")) return say("Three files were written.");
  const { task } = about(request);
  const work = writeFile(`${task}.txt`, "written by 0.1.0\n");
  if (task !== "second" || current.team === "done")
    return steps(request, work, call("task_submit", { summary: "Done." }));
  if (current.team === "paused") return steps(request, work, call("task_block", { reason: "Is this enough?" }));
  if (request.step === 0) return work;
  current.runner.kill("SIGKILL");
  return say("Nobody hears this.");
});

async function make(kind: string, url?: string): Promise<void> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "format-1-")));
  const [repo, home] = [join(root, "repo"), join(root, "home", ".teamwright")];
  const local = {
    api: "openai-chat",
    baseUrl: `${model.url}/v1`,
    apiKeyEnv: "LOCAL_KEY",
    price: { input: 3, output: 15 },
  };
  const config = JSON.stringify({ agent: "builtin", model: "local/coder", providers: { local } });
  write(root, { "repo/README.md": "A project.\n", "repo/teamwright.yaml": config, "plan.yaml": plan });
  write(root, { "home/.gitconfig": "[user]\nname = Test\nemail = test@example.com\n" });
  git(repo, "init", "--quiet", "--initial-branch=main", "--template=");
  git(repo, "add", "README.md");
  git(repo, "commit", "--quiet", "--message=Start");
  write(repo, { ".git/info/exclude": "teamwright.yaml\n" });

  const env = { PATH: "/usr/bin:/bin", HOME: dirname(home), LOCAL_KEY: "dummy-key-for-tests", TEAMWRIGHT_DB: url };
  for (const [team, expected] of Object.entries({ done: 0, paused: 3, killed: null })) {
    const args = [join(released, "bin", "teamwright.js"), "run", "--team", team, "--plan", "../plan.yaml", "--yes"];
    current = {
      team,
      runner: spawn(process.execPath, args, { cwd: repo, env, stdio: ["ignore", "inherit", "inherit"] }),
    };
    const [code] = await once(current.runner, "close");
    if (code !== expected) throw new Error(`The team "${team}" ended with ${code}.`);
  }

  writeFileSync(join(root, "board.sql"), url ? dumpPostgres(url) : dumpSqlite(join(home, "board.db")));
  for (const file of globSync(join(home, "board.db*"))) rmSync(file);
  const particulars = {
    [root]: "@ROOT@",
    [model.url]: "@MODEL@",
    [machineId(home)]: "@MACHINE@",
    [process.execPath]: "/gone/node",
    [released]: "/gone/teamwright",
    [`'${hostname()}'`]: "'old-host'",
    [`"${hostname()}"`]: '"old-host"',
    [`@${hostname()}`]: "@old-host",
    [readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()]: "an-earlier-boot",
  };
  replaceBelow(root, particulars);
  const telling = filesBelow(root).filter((file) =>
    Object.keys(particulars).some((text) => readFileSync(file).includes(text)),
  );
  if (telling.length > 0) throw new Error(`These files still name this machine: ${telling.join(", ")}`);
  const anonymous = ["--owner=0", "--group=0", "--numeric-owner", "--sort=name"];
  execFileSync("tar", ["--create", "--gzip", ...anonymous, "--file", archiveOf(kind), "."], { cwd: root });
  rmSync(root, { recursive: true });
}

function dumpPostgres(url: string): string {
  const dump = execFileSync("pg_dump", ["--inserts", "--no-owner", url], { encoding: "utf8" });
  // Only psql understands these commands.
  return dump.replace(/^\\(un)?restrict .*\n/gm, "");
}

function dumpSqlite(file: string): string {
  using db = new DatabaseSync(file);
  const column = (sql: string) =>
    db
      .prepare(sql)
      .all()
      .map((row) => String(Object.values(row)[0]));
  const inserts = column("select name from sqlite_schema where type = 'table' order by name like 'sqlite%'").flatMap(
    (table) => {
      const values = column(`select 'quote("' || name || '")' from pragma_table_info('${table}')`).join(" || ', ' || ");
      return [
        `delete from ${table}`,
        ...column(`select ${values} from ${table}`).map((row) => `insert into ${table} values (${row})`),
      ];
    },
  );
  const schema = column("select sql from sqlite_schema where name not like 'sqlite%'");
  const version = `pragma user_version = ${column("pragma user_version")}`;
  return [...schema, "analyze sqlite_schema", ...inserts, version, ""].join(";\n");
}

const server = await startPostgres();
try {
  await make("sqlite");
  await make("postgres", await server.newDatabase());
} finally {
  await Promise.all([server.stop(), model.close()]);
}
