import * as z from "zod";
import { type ActionName, loadAllActions } from "../../actions/index.ts";

export type Schema = z.core.JSONSchema.JSONSchema;

/** An action as HTTP sees it. */
export interface Endpoint {
  name: ActionName;
  summary: string;
  method: string;
  path: string;
  /** The JSON Schema of each field of the input. */
  fields: Record<string, Schema>;
  required: string[];
  output: z.ZodType;
}

/** The actions that a person may call. */
export async function endpoints(): Promise<Endpoint[]> {
  return (await loadAllActions())
    .filter(([, { who }]) => who.includes("person"))
    .map(([name, { summary, route, input, output }]) => {
      const [method = "", path = ""] = route.split(" ");
      const { properties = {}, required = [] } = z.toJSONSchema(input, { io: "input", unrepresentable: "any" });
      return { name, summary, method, path, fields: properties as Record<string, Schema>, required, output };
    });
}
