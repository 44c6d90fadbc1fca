import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../infra/launcher/paths.js";

const stages = readFileSync(join(ROOT, "infra/images/Dockerfile"), "utf8").split(/^FROM /m);
const stage = stages.find((text) => text.startsWith("node AS host")) ?? "";

/** The flags and variables with which the host's image starts Node. */
export const HOST_IMAGE = {
  flags: stage.match(/(?<=")--[^"]+/g) ?? [],
  env: Object.fromEntries(stage.matchAll(/^ENV (\w+)=(\S+)$/gm).map(([, name, value]) => [name, value])),
};
