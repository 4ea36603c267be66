import { packageFile } from "../../src/prompts/prompt.ts";

/** A small project whose tests do what the suites of its kind do, and which has 42 for an answer. */
export interface Sample {
  /** The programs and files that it needs of the system. */
  needs: string[];
  files: Record<string, string>;
  /** Folders to copy beside the checkout. */
  beside?: Record<string, string>;
  /** What its owner has run once, and what they run in each new shell. */
  once?: string;
  profile?: string;
  check: string;
  /** The file with the answer in it. */
  source: string;
}

const json = (value: object) => JSON.stringify(value, null, 2);

export const samples: Record<string, Sample> = {
  "Python with an editable install": {
    needs: ["/usr/lib/python3*/ensurepip", "/usr/lib/python3/dist-packages/pytest"],
    files: {
      ".gitignore": "__pycache__\n*.egg-info\n.pytest_cache\n",
      "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n[tool.pytest.ini_options]\ntestpaths = ["tests"]\n',
      "src/calc/__init__.py": "def answer(_=None):\n    return 42\n",
      "tests/test_calc.py": `import multiprocessing, pathlib
from calc import answer

def test_in_other_processes():
    with multiprocessing.Manager() as manager, multiprocessing.Pool(1) as pool:
        assert list(manager.list(pool.map(answer, [0]))) == [42]

def test_cache():
    folder = pathlib.Path.home() / ".cache" / "calc"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "answer").write_text(str(answer()))
`,
    },
    once: "python3 -m venv --system-site-packages ~/venv; ~/venv/bin/pip install --no-index --no-build-isolation -e .",
    profile: ". ~/venv/bin/activate",
    check: "python3 -m pytest",
    source: "src/calc/__init__.py",
  },

  Java: {
    needs: ["/usr/bin/javac", "/usr/bin/make", "/usr/share/java/junit4.jar"],
    files: {
      ".gitignore": "classes\n",
      Makefile: `PATHS = classes:/usr/share/java/junit4.jar
test:
\tjavac -cp $(PATHS) -d classes src/*.java
\tjava -cp $(PATHS) org.junit.runner.JUnitCore CalcTest
`,
      "src/Calc.java": "class Calc {\n  static int answer() { return 42; }\n}\n",
      "src/CalcTest.java": `import java.nio.file.*;
public class CalcTest {
  @org.junit.Test public void throughATemporaryFile() throws Exception {
    Path file = Files.writeString(Files.createTempFile("calc", ""), "" + Calc.answer());
    org.junit.Assert.assertEquals("42", Files.readString(file));
    Files.delete(file);
  }
}
`,
    },
    check: "make test",
    source: "src/Calc.java",
  },

  "TypeScript under tsx with a browser test": {
    needs: ["/usr/bin/chromium"],
    files: {
      ".gitignore": "node_modules\n",
      "package.json": json({
        type: "module",
        scripts: { test: "tsx test/page.ts" },
        devDependencies: { "playwright-core": "file:../playwright-core" },
      }),
      "src/page.ts": 'export const page: string = "<p></p><script>document.body.firstChild.append(42)</script>";\n',
      "test/page.ts": `import assert from "node:assert";
import { createServer } from "node:http";
import { chromium } from "playwright-core";
import { page } from "../src/page.ts";

// Express's sendFile refuses such a path.
assert.doesNotMatch(import.meta.dirname, /\\/\\./);
const server = createServer((_, response) => response.setHeader("content-type", "text/html").end(page));
const args = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
server.listen(0, "127.0.0.1");
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium", args, timeout: 0 });
const tab = await browser.newPage();
await tab.goto(\`http://127.0.0.1:\${server.address().port}/\`, { timeout: 0 });
const text = await tab.textContent("p", { timeout: 0 });
await browser.close();
server.close();
assert.equal(text, "42");
`,
    },
    beside: { "playwright-core": packageFile("node_modules/playwright-core") },
    once: "npm install",
    check: "npm test",
    source: "src/page.ts",
  },

  Rust: {
    needs: ["/usr/bin/cargo"],
    files: {
      "../util/Cargo.toml": '[package]\nname = "util"\nversion = "1.0.0"\n',
      "../util/src/lib.rs": "pub fn same(n: i32) -> i32 { n }\n",
      "Cargo.toml":
        '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nutil = { path = "../util" }\n',
      "src/lib.rs": "pub fn answer() -> i32 { util::same(42) }\n",
      "tests/answer.rs": "#[test]\nfn answers() { assert_eq!(calc::answer(), 42); }\n",
    },
    once: "cargo generate-lockfile --offline",
    profile: "export CARGO_TARGET_DIR=~/target",
    check: "cargo test --workspace",
    source: "src/lib.rs",
  },

  "an npm monorepo": {
    needs: [],
    files: {
      "../util/package.json": json({ name: "util-next-door", version: "1.0.0" }),
      "../util/index.js": "exports.same = (n) => n;\n",
      ".gitignore": "node_modules\n",
      "package.json": json({ private: true, workspaces: ["packages/*"] }),
      "packages/core/package.json": json({ name: "core", dependencies: { "util-next-door": "file:../../../util" } }),
      "packages/core/index.js": 'exports.answer = require("util-next-door").same(42);\n',
      "packages/app/package.json": json({
        name: "app",
        scripts: { test: "node test.js" },
        dependencies: { core: "*" },
      }),
      "packages/app/test.js": 'require("node:assert").equal(require("core").answer, 42);\n',
    },
    once: "npm install",
    // As under `npm run` or direnv.
    profile: "export NODE_PATH=$PWD/node_modules PATH=$PWD/node_modules/.bin:$PATH",
    check: "npm install && npm test -w app",
    source: "packages/core/index.js",
  },
};
