import { writeFileSync } from "node:fs";
import { generatedFiles, ROOT } from "./files.ts";

for (const [path, text] of Object.entries(generatedFiles())) writeFileSync(new URL(path, ROOT), text);
