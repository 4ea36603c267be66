import type { Status } from "../../src/views/status.ts";

/** What each tab of a team's page is given. */
export interface ViewProps {
  status: Status;
  search: string;
}
