import { stripVTControlCharacters, styleText } from "node:util";

export type Style = Parameters<typeof styleText>[0];

/** Text from a cluster may hold escapes that a terminal would obey. */
export const printable = (text: string) => text.replace(/\p{Cc}/gu, " ");

/** Coloured only if standard output is a terminal that allows it. */
export const paint = (style: Style, text: string) => styleText(style, printable(text));

/** Aligned columns under dim headings. The cells are printed as they are. */
export function table(headings: string[], rows: string[][]): string[] {
  const width = (cell = "") => stripVTControlCharacters(cell).length;
  const all = [headings.map((heading) => paint("dim", heading)), ...rows];
  const widths = headings.map((_, at) => all.reduce((most, row) => Math.max(most, width(row[at])), 0));
  const padded = (cell: string, at: number) => cell + " ".repeat((widths[at] ?? 0) - width(cell));
  return all.map((row) => row.map(padded).join("  ").trimEnd());
}
