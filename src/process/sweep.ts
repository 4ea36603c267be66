// The reaper runs these functions from their source text after the runner has died, when the package may be gone or
// bundled. So they import nothing, and use nothing of this file but each other.

interface ProcessRow {
  pid: number;
  parent: number;
  /** On macOS, the process group stands in for it. No unrelated process can join either. */
  session: number;
  /** With `pid`, tells it from a later process. */
  start: string;
  environment: string;
}

function listFromProc(): ProcessRow[] {
  const { readdirSync, readFileSync } = process.getBuiltinModule("node:fs");
  const rows: ProcessRow[] = [];
  for (const pid of readdirSync("/proc").map(Number).filter(Boolean)) {
    try {
      const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
      const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      const isKernelThread = (Number(fields[6]) & 0x200000) !== 0;
      if (fields[0] === "Z" || isKernelThread) continue;
      const row = {
        pid,
        parent: Number(fields[1]),
        session: Number(fields[3]),
        start: `${fields[19]}`,
        environment: "",
      };
      rows.push(row);
      row.environment = readFileSync(`/proc/${pid}/environ`, "utf8");
    } catch {
      // It has just ended, or its environment is not ours to read.
    }
  }
  return rows;
}

function listFromPs(): ProcessRow[] {
  const { execFileSync } = process.getBuiltinModule("node:child_process");
  const args = ["-xEww", "-o", "pid=,ppid=,pgid=,state=,lstart=,command="];
  const table = execFileSync("/bin/ps", args, { env: { LC_ALL: "C" }, encoding: "utf8", maxBuffer: 2 ** 28 });
  return [...table.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +(.{24})(.*)$/gm)].map((row) => ({
    pid: Number(row[1]),
    parent: Number(row[2]),
    session: Number(row[3]),
    start: `${row[4]}`,
    environment: `${row[5]}`,
  }));
}

/**
 * The processes that carry the mark, are in one of `groups` or were found in an earlier round. Their children and the
 * rest of their sessions count too, since those may have cleared their environment.
 */
function findMarked(variable: string, mark: string, spared: string[], groups: number[], known: Set<string>): number[] {
  const all = process.platform === "linux" ? listFromProc() : listFromPs();
  const ownSession = all.find((row) => row.pid === process.pid)?.session;
  const rows = all.filter((row) => row.session !== ownSession);
  const pattern = new RegExp(`(?:^|[\\0 ])${variable}=([\\w,]*)`);
  let found = rows.filter((row) => {
    if (groups.includes(row.session)) return true;
    const marks = pattern.exec(row.environment)?.[1]?.split(",") ?? [];
    return known.has(`${row.pid} ${row.start}`) || (marks.includes(mark) && !spared.some((one) => marks.includes(one)));
  });
  for (let before = 0; found.length > before; ) {
    before = found.length;
    const ids = new Set(found.flatMap((row) => [row.pid, row.session]));
    found = rows.filter((row) => ids.has(row.pid) || ids.has(row.parent) || ids.has(row.session));
  }
  for (const row of found) known.add(`${row.pid} ${row.start}`);
  return found.map((row) => row.pid);
}

/** Ends every process whose `variable` lists `mark` and none of `spared`, and `groups`: SIGTERM first, SIGKILL after a second. */
export async function sweep(variable: string, mark: string, spared: string[], groups: number[] = []): Promise<void> {
  const known = new Set<string>();
  const began = performance.now();
  for (let round = 0; round < 100; round++) {
    const pids = findMarked(variable, mark, spared, groups, known);
    if (pids.length === 0) return;
    const signal = round === 0 ? "SIGTERM" : performance.now() - began > 1_000 ? "SIGKILL" : 0;
    for (const pid of pids) {
      try {
        process.kill(pid, signal);
      } catch {
        // It ended by itself.
      }
    }
    await new Promise((resolve) => setTimeout(resolve, 40));
  }
}

/** A program for `node -e` that does what `sweep` does. Its arguments are the groups. */
export function sweepProgram(variable: string, mark: string): string {
  const call = `${sweep.name}(${JSON.stringify(variable)}, ${JSON.stringify(mark)}, [], process.argv.slice(1).map(Number))`;
  return [listFromProc, listFromPs, findMarked, sweep, call].join("\n");
}
