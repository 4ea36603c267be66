import { join } from "node:path";
import type { Env } from "../../process/marks.ts";
import { textOf } from "../paths.ts";
import { portOf } from "../permissions/matching.ts";

const publicRegistries = [
  "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com jsr.io npm.jsr.io nodejs.org",
  "pypi.org files.pythonhosted.org conda.anaconda.org repo.anaconda.com",
  "crates.io index.crates.io static.crates.io proxy.golang.org sum.golang.org",
  "repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org",
  "rubygems.org index.rubygems.org repo.packagist.org api.nuget.org repo.hex.pm builds.hex.pm pub.dev",
].flatMap((line) => line.split(" ").map((host) => `${host}:443`));

/** The variables that hold the address of a registry. */
export const registryVariable =
  /^(npm_config_(.*:)?registry|(COREPACK_NPM|YARN|BUN_CONFIG)_REGISTRY|YARN_NPM_REGISTRY_SERVER|(PIP|UV)_(EXTRA_)?INDEX_URL|UV_(DEFAULT_)?INDEX|GOPROXY|CARGO_REGISTRIES_.*_INDEX)$/i;

const settingsInHome = [
  ".yarnrc .yarnrc.yml .bunfig.toml .pip/pip.conf .config/pip/pip.conf .config/uv/uv.toml .config/go/env",
  ".cargo/config.toml .m2/settings.xml .gradle/init.gradle .gradle/init.gradle.kts .gemrc .condarc",
].flatMap((line) => line.split(" "));

export function npmrcPath(home: string, env: Env): string {
  return env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? join(home, ".npmrc");
}

/** The user's own files that say which registries to use. They need not exist. */
export function registrySettings(home: string, env: Env): string[] {
  const named = [env.PIP_CONFIG_FILE, env.npm_config_globalconfig].flatMap((file) => file || []);
  const inHome = settingsInHome.map((file) => join(home, file));
  return [npmrcPath(home, env), ...inHome, "/etc/pip.conf", ...named];
}

/**
 * The public package registries and those in the user's own settings, as `host:port`. A project's settings do not
 * count: an agent could edit them.
 */
export function registryHosts(home: string, env: Env): string[] {
  const lines = [
    ...Object.entries(env).flatMap(([name, value]) => (registryVariable.test(name) ? (value ?? []) : [])),
    ...registrySettings(home, env)
      .filter((file) => file !== npmrcPath(home, env))
      .flatMap(linesOf)
      .filter((line) => !/xmlns|xsi:|\.xsd|^https?_?-?proxy/i.test(line)),
    ...linesOf(npmrcPath(home, env)).flatMap((line) => {
      if (line.startsWith("//")) return [`https:${line.replace(/\/?:[\w-]+\s*=.*/, "")}`];
      return /^[^=]*(registry|mirror|disturl)\s*=/.test(line) ? [line] : [];
    }),
  ];
  const urls = lines
    .flatMap((line) => line.match(/https?:\/\/[^\s"'<>,|]+/g) ?? [])
    .flatMap((url) => URL.parse(url) ?? []);
  const configured = urls
    .filter((url) => !url.hostname.includes("*"))
    .map((url) => `${url.hostname.replace(/^localhost$/, "127.0.0.1")}:${portOf(url)}`);
  return [...new Set([...publicRegistries, ...configured])];
}

/**
 * The user's .npmrc without the login to npm's own registry, which can publish and is not needed to install, unless a
 * scope is bound to that registry. Logins to private registries stay, since nothing installs without them.
 */
export function npmrcForInstalling(path: string): string {
  const lines = linesOf(path);
  const isNpm = /\/\/registry\.(npmjs\.org|yarnpkg\.com)\b/;
  if (lines.some((line) => line.startsWith("@") && isNpm.test(line))) return lines.join("\n");
  const hasPrivateDefault = lines.some((line) => /^registry\s*=/.test(line) && !isNpm.test(line));
  const isLogin = (line: string): boolean =>
    line.startsWith("//") ? isNpm.test(line) : line.startsWith("_") && !hasPrivateDefault;
  return lines.filter((line) => !isLogin(line)).join("\n");
}

/** A file's lines, without comments and blank lines. */
function linesOf(path: string): string[] {
  const lines = textOf(path).split("\n");
  return lines.map((line) => line.trim()).filter((line) => /^[^#;]/.test(line));
}
