import { describe } from "vitest";
import { eachStore } from "../support/postgres.ts";
import { askRules } from "./asks.ts";
import { makeBoard } from "./board.ts";
import { claimRules } from "./claims.ts";
import { concurrencyRules } from "./concurrency.ts";
import { mailRules } from "./mail.ts";
import { randomRules } from "./random.ts";
import { rivalRules } from "./rivals.ts";
import { rosterRules } from "./roster.ts";
import { snapshotRules } from "./snapshots.ts";
import { taskRules } from "./tasks.ts";

// One file, so that one PostgreSQL server serves the whole suite.
eachStore("the board", (open) => {
  const board = async (input?) => makeBoard(await open(), input);
  describe("claims", () => claimRules(board));
  describe("rival attempts", () => rivalRules(board));
  describe("snapshots", () => snapshotRules(board));
  describe("tasks", () => taskRules(board));
  describe("mail", () => mailRules(board));
  describe("roster", () => rosterRules(board));
  describe("asks", () => askRules(board));
  describe("writers at once", () => concurrencyRules(board, open));
  describe("random actions", () => randomRules(open));
});
