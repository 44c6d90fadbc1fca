import { setFlagsFromString } from "node:v8";

/**
 * Trades speed that no game needs for memory that every pod pays: V8's compilers and a growing heap would double it
 * under load. Set here, and not on the command line, it holds however the sidecar is started, and Node's own modules
 * have already loaded from their code cache, which any changed flag disables.
 */
export function keepFootprintSmall(): void {
  setFlagsFromString("--optimize-for-size --semi-space-growth-factor=1 --no-sparkplug --no-maglev --no-turbofan");
}
