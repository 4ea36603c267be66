import type * as z from "zod";

/** Some fields of a schema, to be spread into another. */
export function pickFields<Shape extends z.ZodRawShape, Key extends keyof Shape>(
  { shape }: { shape: Shape },
  ...keys: Key[]
): Pick<Shape, Key> {
  return Object.fromEntries(keys.map((key) => [key, shape[key]])) as Pick<Shape, Key>;
}

/** A copy of `value` with only the fields that `view` declares. Unlike `parse`, it does not check their values. */
export function narrowTo<View extends z.ZodObject>(view: View, value: z.output<View>): z.output<View> {
  return Object.fromEntries(Object.keys(view.shape).map((key) => [key, value[key]])) as z.output<View>;
}
