/** The key of `Progress` in the `_meta` of `team_wait`'s result. */
export const PROGRESS_KEY = "teamwright/progress";

/** With this, a client that has no time limit can call `team_wait` again by itself, without a request to its model. */
export interface Progress {
  cursor: number;
  /** False if the time ran out with nothing to tell. */
  eventful: boolean;
}
