import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { ROOT } from "../launcher/paths.js";

const PAGE = "functions/observe/page";

function bundle(file: string): string {
  const entryPoints = [join(ROOT, PAGE, "browser", file)];
  const { outputFiles } = buildSync({ entryPoints, bundle: true, minify: true, format: "esm", write: false });
  return outputFiles.map(({ text }) => text).join("");
}

const hashOf = (text: string) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

/** The page as one document, in JSON: the only kind of asset that wrangler, esbuild and plain Node all import. */
export function statusPageFiles(): Record<string, string> {
  const [script, style] = [bundle("main.ts"), bundle("style.css")];
  const html = readFileSync(join(ROOT, PAGE, "browser/index.html"), "utf8")
    .replace(/\r?\n */g, "\n")
    .replace("</style>", () => `${style}</style>`)
    .replace("</script>", () => `${script}</script>`);
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    "connect-src 'self'",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join("; ");
  return { [`${PAGE}/generated/page.json`]: `${JSON.stringify({ policy, html }, null, 2)}\n` };
}
