import { access } from "./access.ts";
import { admit } from "./admit.ts";
import { allocate } from "./allocate.ts";
import { clusters } from "./clusters.ts";
import { readDeclared, SettingsError, type Values } from "./declare.ts";
import { general } from "./general.ts";
import { observe } from "./observe.ts";
import { podSettingsProblems, pods } from "./pods.ts";
import { reconcile } from "./reconcile.ts";

/** The settings that both hosts read. */
export const SETTINGS = {
  ...general,
  ...clusters,
  ...access,
  ...admit,
  ...allocate,
  ...reconcile,
  ...pods,
  ...observe,
};
export type Settings = Values<typeof SETTINGS>;

export function readSettings(environment: Readonly<Record<string, unknown>>): Settings {
  const settings = readDeclared(SETTINGS, environment);
  const problems = podSettingsProblems(settings);
  if (problems.length > 0) throw new SettingsError(problems.join("; "));
  return settings;
}
