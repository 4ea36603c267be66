import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { packageFile } from "../../src/prompts/prompt.ts";
import { type ColumnKind, columns } from "../../src/store/columns.ts";
import { schemaVersion } from "../../src/store/migrations.ts";
import { eachStore } from "../support/postgres.ts";

const folder = packageFile("src", "store", "migrations");

test("the schema's version is that of the last migration", () => {
  expect(Math.max(...readdirSync(folder).map((name) => Number.parseInt(name, 10)))).toBe(schemaVersion);
});

test("a released migration never changes", () => {
  const hashOf = (name: string) =>
    createHash("sha256")
      .update(readFileSync(`${folder}/${name}`, "utf8").replaceAll("\r", ""))
      .digest("hex")
      .slice(0, 16);
  const released = readdirSync(folder).filter((name) => name.startsWith("1-"));
  expect(Object.fromEntries(released.map((name) => [name, hashOf(name)]))).toEqual({
    "1-board.postgres.sql": "8d62c15806fd615b",
    "1-board.sqlite.sql": "f6a78649c3f6809d",
  });
});

const sqlTypes = {
  serial: { sqlite: "integer", postgres: "bigint" },
  text: { sqlite: "text", postgres: "text collate C" },
  int: { sqlite: "integer", postgres: "bigint" },
  real: { sqlite: "real", postgres: "double precision" },
  bool: { sqlite: "boolean", postgres: "boolean" },
  json: { sqlite: "json_text", postgres: "json" },
};

const listColumns = {
  sqlite: sql<{ line: string }>`
    select t.name || '.' || c.name || ' ' || lower(c.type) || iif(c."notnull", ' not null', '') as line
    from sqlite_schema t, pragma_table_info(t.name) c where t.type = 'table' and t.name not like 'sqlite%'`,
  postgres: sql<{ line: string }>`
    select concat(table_name, '.', column_name, ' ', data_type, ' collate ' || collation_name,
      case is_nullable when 'NO' then ' not null' end) as line
    from information_schema.columns
    where table_schema = 'public' and table_name not in ('receipts', 'teamwright_migrations')`,
};

eachStore("the migrations", (open) => {
  test("make the columns that the code expects, and no others", async () => {
    const { store } = await open();
    const expected = Object.entries(columns).flatMap(([table, kinds]) =>
      Object.entries<string>(kinds).map(([name, kind]) => {
        const type = sqlTypes[kind.replace("?", "") as ColumnKind][store.kind];
        return `${table}.${name} ${type}${kind.endsWith("?") ? "" : " not null"}`;
      }),
    );
    const { rows } = await store.read(({ db }) => listColumns[store.kind].execute(db));
    expect(rows.map(({ line }) => line).sort()).toEqual(expected.sort());
  });
});
