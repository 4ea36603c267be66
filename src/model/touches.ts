import { posix } from "node:path";
import picomatch from "picomatch";
import type { Task } from "./task.ts";

/** Whether two lists of globs could name the same file. Where that cannot be told, they could. */
export function touchesOverlap(first: readonly string[], second: readonly string[]): boolean {
  const others = second.map(shapeOf);
  return first.map(shapeOf).some((one) => others.some((other) => reaches(one, other) || reaches(other, one)));
}

export type Touching = Pick<Task, "id" | "touches">;

/** One of the tasks `underWay` that may change the same files as `task`, and so keeps it from starting. */
export function overlappingTask(task: Touching, underWay: readonly Touching[]): Touching | undefined {
  return underWay.find(({ id, touches }) => id !== task.id && touchesOverlap(task.touches, touches));
}

interface Shape {
  pattern: string;
  isGlob: boolean;
  /** The folder, or for a plain path the path, that all its matches lie in. */
  base: string;
  /** The plain text with which all its matches end. */
  ending: string;
}

function shapeOf(glob: string): Shape {
  const pattern = posix.normalize(glob).replace(/^\/|\/$/g, "");
  const { base, isGlob } = picomatch.scan(pattern);
  return { pattern, isGlob, base, ending: pattern.split(/[*?\]})]/).at(-1) ?? "" };
}

function reaches(outer: Shape, inner: Shape): boolean {
  if (outer.base !== "" && outer.base !== "." && !`${inner.base}/`.startsWith(`${outer.base}/`)) return false;
  if (!outer.isGlob) return true;
  // A plain path with no extension, such as `.github` or `v1.2`, may be a folder.
  if (!inner.isGlob)
    return !/[^/]\.[a-z]\w*$/i.test(inner.pattern) || picomatch.isMatch(inner.pattern, outer.pattern, { dot: true });
  return outer.ending.endsWith(inner.ending) || inner.ending.endsWith(outer.ending);
}
