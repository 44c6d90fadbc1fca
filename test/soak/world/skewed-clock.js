// Preloaded into a process, whose clock is then ahead by the milliseconds in a file. SIGUSR2 makes it jump.
// It is plain JavaScript because the type stripper would count in the memory that is measured.
import { readFileSync } from "node:fs";

const read = () => Number(readFileSync(process.env.SOAK_SKEW_FILE ?? "", "utf8"));
const trueNow = Date.now;
let skewMs = read();
Date.now = () => trueNow() + skewMs;
process.on("SIGUSR2", () => {
  skewMs = read();
});
