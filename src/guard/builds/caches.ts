import { join } from "node:path";
import type { Env } from "../../process/marks.ts";
import { homeOf } from "../paths.ts";

/** The variables that say where package managers keep their downloads, each with the folder that it gets. */
const downloadFolders = {
  npm_config_cache: "npm",
  npm_package_config_node_gyp_devdir: "node-gyp",
  PNPM_HOME: "pnpm",
  COREPACK_HOME: "corepack",
  YARN_CACHE_FOLDER: "yarn",
  YARN_GLOBAL_FOLDER: "yarn-global",
  BUN_INSTALL_CACHE_DIR: "bun",
  DENO_DIR: "deno",
  PIP_CACHE_DIR: "pip",
  UV_CACHE_DIR: "uv",
  POETRY_CACHE_DIR: "poetry",
  CARGO_HOME: "cargo",
  GOCACHE: "go-build",
  GOPATH: "go",
  GOMODCACHE: "go/pkg/mod",
  GRADLE_USER_HOME: "gradle",
  BUNDLE_USER_HOME: "bundler",
  BUNDLE_PATH: "gems",
  COMPOSER_CACHE_DIR: "composer",
  NUGET_PACKAGES: "nuget",
};

/** Other variables that may name a folder to write to. Each is moved into the private home, if it is set at all. */
const writtenFolder =
  /^(XDG_(CACHE|DATA|STATE)_HOME|(S?CCACHE|ZIG_GLOBAL_CACHE|MYPY_CACHE|RUFF_CACHE)_DIR|PRE_COMMIT_HOME|GOBIN|GOTMPDIR|PYTHONPYCACHEPREFIX)$/;

/**
 * Points a sandboxed command's tools at folders that it can write to, and which are not the user's own. Whoever shares
 * `downloads` can change the packages that the others get.
 */
export function cacheEnv(env: Env, downloads: string, privateHome: string): Record<string, string> {
  const home = homeOf(env);
  const written = Object.keys(env).filter((name) => writtenFolder.test(name));
  const maven = [
    env.MAVEN_OPTS,
    // Maven splits these options at spaces. Without this one it uses the private home.
    !/\s/.test(downloads) && `-Dmaven.repo.local=${join(downloads, "maven")}`,
    // From 3.9 on, Maven also reads what the user has installed, and must be told to use Java's proxy.
    !/\s/.test(home) && `-Dmaven.repo.local.tail=${join(home, ".m2", "repository")}`,
    "-Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true",
  ];
  return {
    ...Object.fromEntries(Object.entries(downloadFolders).map(([name, folder]) => [name, join(downloads, folder)])),
    ...Object.fromEntries(written.map((name) => [name, join(privateHome, name.toLowerCase())])),
    // Playwright looks for the browsers that the user installed below XDG_CACHE_HOME, which has just moved.
    ...(env.XDG_CACHE_HOME && {
      PLAYWRIGHT_BROWSERS_PATH: env.PLAYWRIGHT_BROWSERS_PATH ?? join(env.XDG_CACHE_HOME, "ms-playwright"),
    }),
    // Poetry would otherwise keep a project's virtualenv among its downloads.
    POETRY_VIRTUALENVS_PATH: join(privateHome, "poetry-virtualenvs"),
    MAVEN_OPTS: maven.filter(Boolean).join(" "),
  };
}
