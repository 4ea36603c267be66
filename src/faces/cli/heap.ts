import { flushCompileCache } from "node:module";
import { setFlagsFromString } from "node:v8";

/** A runner mostly waits and keeps little, yet left to itself V8 lets its garbage take some 50 MB. */
export function keepHeapSmall(): void {
  // V8 refuses cached code that was compiled under other flags. So the code that is loaded by now, which every command
  // needs, goes into the cache before the flag changes.
  flushCompileCache();
  setFlagsFromString("--optimize-for-size");
}
