import { readFileSync, writeFileSync } from "node:fs";
import { build, type Plugin } from "rolldown";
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

/**
 * Every command builds the schemas of the records and the actions as it starts, with hundreds of `z.string()` among
 * them. Schemas never change, so each file builds its plain ones once.
 */
const sharedSchemas: Plugin = {
  name: "shared-schemas",
  transform: {
    filter: { id: /\/src\/(model|views|actions)\/.*\.ts$/, code: 'import * as z from "zod"' },
    handler: (code) =>
      `const builtSchemas = {};${code.replace(
        /\bz\.(string|number|boolean)\(\)(\.nullable\(\)|\.optional\(\))?/g,
        (schema) => `(builtSchemas["${schema}"] ??= ${schema})`,
      )}`,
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

export async function bundle(): Promise<void> {
  const { output } = await build({
    input: { cli: "src/faces/cli/main.ts", index: "src/index.ts", pi: "src/faces/pi/extension.ts" },
    platform: "node",
    transform: { target: "node22.19" },
    // The sandbox runs programs that lie beside its code. pg tries for a compiled driver only when asked to.
    external: [/^@anthropic-ai\/sandbox-runtime/, "pg-native"],
    plugins: [bundledBedrock, englishZod, sharedSchemas, sparingBuiltins],
    preserveEntrySignatures: "allow-extension",
    output: {
      dir: "dist",
      chunkFileNames: "chunks/[name]-[hash].js",
      // Names stay, so that a stack trace can be read.
      minify: { mangle: false, compress: { keepNames: { function: true, class: true } } },
      // Each `await import` starts a chunk. What every command needs would then be some sixty files, and Node would
      // spend more time finding them than running them. So each of these two takes in all that it imports.
      codeSplitting: {
        groups: [
          { name: "commands", test: /src\/faces\/cli\/program\.ts$/, priority: 1 },
          { name: "board", test: /src\/app\.ts$/ },
        ],
      },
    },
  });
  const bundled = output.flatMap((file) => (file.type === "chunk" ? file.moduleIds : []));
  writeFileSync("dist/LICENSES.txt", licences(bundled));
}
