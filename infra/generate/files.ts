import { crdFiles } from "./crds.ts";
import { settingsPage } from "./settings-page.ts";

export const ROOT = new URL("../../", import.meta.url);

/** Every generated file's text, by its path in the repository. */
export function generatedFiles(): Record<string, string> {
  return { ...crdFiles(), "docs/settings.md": settingsPage() };
}
