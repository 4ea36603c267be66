import { readFileSync, writeFileSync } from "node:fs";
import { build, type CodeSplittingGroup, type Plugin } from "rolldown";
import { licences } from "./licences.ts";

/** pi loads Bedrock's client by a computed path, unless it is told that it is in a bundle. */
const bundledBedrock: Plugin = {
  name: "bundled-bedrock",
  load: {
    filter: { id: /pi-ai\/dist\/providers\/all\.js$/ },
    handler: (file) => `import { registerLazyBedrockProvider } from "../lazy-bedrock-provider.js";
      registerLazyBedrockProvider();
      ${readFileSync(file, "utf8")}`,
  },
};

/** Its other languages are half of zod, which every command loads. */
const englishZod: Plugin = {
  name: "english-zod",
  load: { filter: { id: /zod\/v4\/locales\/index\.js$/ }, handler: () => 'export { default as en } from "./en.js";' },
};

/** Loading `node:crypto` takes several milliseconds, and a short command may never call it. So each use loads it. */
const lateCrypto: Plugin = {
  name: "late-crypto",
  transform: {
    filter: { id: { exclude: /node_modules/ }, code: '"node:crypto"' },
    handler: (code) =>
      code.replace(/^import \{([\w, ]+)\} from "node:crypto";$/m, (_, names: string) =>
        names.replace(/(\w+),?/g, 'const $1 = (...args) => process.getBuiltinModule("node:crypto").$1(...args);'),
      ),
  },
};

/** An `import` from one of Node's modules loads all that it could export, such as Web Crypto and streams. */
const sparingBuiltins: Plugin = {
  name: "sparing-builtins",
  renderChunk: (code) =>
    code.replace(
      /^import (\{[^}]*\}|\w+) from ("node:[^"]+");$/gm,
      (_, names: string, module: string) =>
        `const ${names.replaceAll(" as ", ": ")} = process.getBuiltinModule(${module});`,
    ),
};

/**
 * Each `await import` starts a chunk. A command would then load some sixty files, and Node would spend more time on
 * finding them than on running them. So each of these groups takes in all that it imports and no earlier group has.
 */
const groups: CodeSplittingGroup[] = [
  // All that `--help` and a member's commands need.
  { name: "commands", priority: 3, test: /src\/faces\/cli\/program\.ts$/ },
  // The board, with the actions that scripts call most often: those that add and show tasks, and those of the mail.
  {
    name: "board",
    priority: 2,
    test: /src\/(app|actions\/tasks\/tasks|actions\/mail\/mail|faces\/cli\/team-context)\.ts$/,
  },
  // What scripts poll: the status, the asks and the events.
  { name: "status", priority: 1, test: /src\/actions\/(teams\/teams|asks\/asks|results\/history)\.ts$/ },
  // Every other action.
  {
    debugName: "actions",
    name: (id, graph) =>
      graph.getModuleInfo(id)?.dynamicImporters.some((file) => file.endsWith("src/actions/index.ts"))
        ? "actions"
        : null,
  },
];

export async function bundle(): Promise<void> {
  const { output } = await build({
    input: { cli: "src/faces/cli/main.ts", index: "src/index.ts", pi: "src/faces/pi/extension.ts" },
    platform: "node",
    transform: { target: "node22.19" },
    // The sandbox runs programs that lie beside its code. pg tries for a compiled driver only when asked to.
    external: [/^@anthropic-ai\/sandbox-runtime/, "pg-native"],
    plugins: [bundledBedrock, englishZod, lateCrypto, sparingBuiltins],
    // The files of some actions are also imported directly, which is meant.
    checks: { ineffectiveDynamicImport: false },
    preserveEntrySignatures: "allow-extension",
    output: {
      dir: "dist",
      chunkFileNames: "chunks/[name]-[hash].js",
      minify: {
        // Names stay, so that a stack trace can be read.
        mangle: false,
        compress: { keepNames: { function: true, class: true } },
        // V8 keeps each file's text, at two bytes for each character unless all are ASCII.
        codegen: { removeWhitespace: true, asciiOnly: true },
      },
      codeSplitting: { groups },
    },
  });
  const bundled = output.flatMap((file) => (file.type === "chunk" ? file.moduleIds : []));
  writeFileSync("dist/LICENSES.txt", licences(bundled));
}
