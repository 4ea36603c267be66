import { expect, test } from "vitest";
import { inferCommands } from "../../src/config/infer.ts";
import { makeRepo, write } from "../support/repo.ts";
import { project } from "./support.ts";

const manifest = '{"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "5"}}';

test.each([
  [{ "package.json": `\uFEFF${manifest}`, "package-lock.json": "" }, "npm test", "npm ci"],
  [{ "package.json": manifest }, "npm test", "npm install --no-package-lock"],
  [{ "package.json": manifest, "pnpm-lock.yaml": "" }, "pnpm test", "pnpm install --frozen-lockfile"],
  [{ "package.json": manifest, "yarn.lock": "__metadata:\n" }, "yarn test", "yarn install --immutable"],
  [{ "package.json": manifest, "bun.lock": "" }, "bun run test", "bun install --frozen-lockfile"],
  [{ "package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}' }, undefined, undefined],
  [{ "package.json": "{", "go.mod": "" }, "go test ./...", "go mod download"],
  [{ "pyproject.toml": "[tool.pytest]", "uv.lock": "" }, "uv run python -m pytest", "uv sync --locked --all-extras"],
  [{ "requirements-dev.txt": "pytest\n" }, "python3 -m pytest", undefined],
  [{ "Cargo.toml": "", Makefile: "test:\n" }, "cargo test --workspace", "cargo fetch"],
  [{ Gemfile: "", ".rspec": "" }, "bundle exec rspec", "bundle install"],
  [{ "composer.json": "{}", "phpunit.xml": "" }, "vendor/bin/phpunit", "composer install --no-interaction"],
  [{ Makefile: "test := 1\r\ncheck: all\r\n" }, "make check", undefined],
])("%j suggests %s", async (files, check, setup) => {
  const found = await inferCommands(project(files).root);
  expect([found.check?.command, found.setup?.command]).toEqual([check, setup]);
  for (const { from } of Object.values(found)) expect(Object.keys(files)).toContain(from);
});

test.each([
  [
    { "web/package.json": manifest, "web/package-lock.json": "", "api/pytest.ini": "", "api/uv.lock": "" },
    "cd api && uv run python -m pytest && cd ../web && npm test",
    "cd api && uv sync --locked --all-extras && cd ../web && npm ci",
  ],
  [
    { "package.json": "{}", "pnpm-workspace.yaml": "", "pnpm-lock.yaml": "", "apps/my app/package.json": manifest },
    "cd 'apps/my app' && pnpm test",
    "pnpm install --frozen-lockfile",
  ],
  [
    { "core/Cargo.toml": "", "core/macros/Cargo.toml": "", "examples/a/go.mod": "", "vendor/go.mod": "" },
    "cd core && cargo test --workspace",
    "cd core && cargo fetch",
  ],
  [{ "go.mod": "", "web/package.json": manifest }, "go test ./...", "go mod download"],
  [{ "site/package.json": '{"dependencies": {"a": "1"}}' }, undefined, undefined],
])("the projects in the folders of %j suggest %s", async (files, check, setup) => {
  const root = makeRepo(files);
  write(root, { "untracked/go.mod": "" });
  const found = await inferCommands(root);
  expect([found.check?.command, found.setup?.command]).toEqual([check, setup]);
});
