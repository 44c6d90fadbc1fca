import * as z from "zod";
import { parseBoolean } from "../gates.ts";
import { parseJson } from "../json.ts";
import { messageOf } from "../log.ts";

/** One setting: its variable, its default as a user would type it, and the sentence that documents it. */
export interface Setting<T> {
  variable: string;
  fallback: string;
  schema: z.ZodType<T>;
  about: string;
}

export type Values<Declared> = { [K in keyof Declared]: Declared[K] extends Setting<infer T> ? T : never };

export function setting<T>(variable: string, fallback: string, schema: z.ZodType<T>, about: string): Setting<T> {
  return { variable, fallback, schema, about };
}

/** Text read by a function that throws, naming the cause, when it is wrong. */
export function parsedBy<T>(parse: (text: string) => T) {
  return z.string().transform((text, context) => {
    try {
      return parse(text);
    } catch (error) {
      context.addIssue(messageOf(error));
      return z.NEVER;
    }
  });
}

export const text = z.string();
export const flag = z.string().transform(parseBoolean).pipe(z.boolean("must be true or false"));
export const integer = (least: number, most = 2 ** 31 - 1) =>
  z.string().regex(/^\d+$/, "must be a whole number").transform(Number).pipe(z.number().min(least).max(most));

export const json = <T>(shape: z.ZodType<T>) =>
  parsedBy((source) => {
    try {
      return parseJson(source);
    } catch {
      // The parser's own message quotes the text, which may hold secrets.
      throw new Error("must be valid JSON");
    }
  }).pipe(shape);

export class SettingsError extends Error {}

/** Reads every declared setting. An empty variable counts as unset. Throws, naming each wrong one. */
export function readDeclared<Declared extends Record<string, Setting<unknown>>>(
  declared: Declared,
  environment: Readonly<Record<string, unknown>>,
): Values<Declared> {
  const problems: string[] = [];
  const values = Object.entries(declared).map(([key, { variable, fallback, schema }]) => {
    // Wrangler passes a variable that is not quoted in wrangler.toml as a value, not as text.
    const given = environment[variable] ?? "";
    const result = schema.safeParse((typeof given === "string" ? given.trim() : JSON.stringify(given)) || fallback);
    for (const { path, message } of result.error?.issues ?? []) {
      problems.push(`${[variable, ...path].join(".")}: ${message}`);
    }
    return [key, result.data];
  });
  if (problems.length > 0) throw new SettingsError(problems.join("; "));
  return Object.fromEntries(values);
}
