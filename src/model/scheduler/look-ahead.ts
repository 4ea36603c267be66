/** How many tasks a snapshot holds for each free worker. The first few in line nearly always fill the workers. */
const NEAR = 2;
/** When those are not enough, the next snapshot holds this many times more. */
const GROWTH = 16;
/** After a very large snapshot, the next large one waits this many times as long as that one took. */
const REST = 9;

/**
 * Decides how far down the line of waiting tasks the next snapshot reads. When the front of a long line cannot start,
 * say because its profile is full, the rest has to be searched. Those searches get a tenth of the runner's time at most.
 */
export class LookAhead {
  #reach = NEAR;
  #restUntil = 0;

  /** How many tasks to read for each free worker. */
  reach(now: number): number {
    return now < this.#restUntil ? NEAR : this.#reach;
  }

  /** Takes note of a round of scheduling. Returns how soon another is needed, if nothing changes before then. */
  record(readFurther: boolean, began: number, now: number): number {
    const reach = this.reach(began);
    if (reach > NEAR * GROWTH) this.#restUntil = now + REST * (now - began);
    this.#reach = readFurther ? Math.max(this.#reach, reach * GROWTH) : NEAR;
    return readFurther ? this.#restUntil - now : Infinity;
  }
}
