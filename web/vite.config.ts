import { defineConfig } from "vite";

export default defineConfig({
  build: {
    outDir: "../dist/web",
    emptyOutDir: true,
    // The server's content security policy allows no `data:` address.
    assetsInlineLimit: 0,
    modulePreload: false,
    license: { fileName: "LICENSES.txt" },
    // The page loads no script once it runs (see data/access.ts), so all of its code is one file.
    rolldownOptions: { output: { codeSplitting: false } },
  },
});
