import { defineConfig } from "vite";

export default defineConfig({
  // The server's content security policy allows no `data:` address.
  build: {
    outDir: "../dist/web",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    modulePreload: false,
    license: { fileName: "LICENSES.txt" },
  },
});
