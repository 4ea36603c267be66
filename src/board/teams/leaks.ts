import type { Reader, Tx } from "../../store/store.ts";

/** Records files with a secret that have landed. Whoever pushes the result later may not have that secret to look for. */
export function recordLeaks(tx: Tx, team: string, files: { path: string; blob: string }[]): void {
  tx.emit({ team }, { type: "secret.landed", files });
}

/** The ids of the blobs that were found to hold a secret when they landed. */
export async function leakedBlobs({ db }: Reader, team: string): Promise<string[]> {
  const events = db.selectFrom("events").select("data").where("team", "=", team).where("type", "=", "secret.landed");
  return (await events.execute()).flatMap(({ data }) =>
    data.type === "secret.landed" ? data.files.map(({ blob }) => blob) : [],
  );
}
