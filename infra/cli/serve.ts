import { Command } from "commander";
import { serve } from "../../functions/node.ts";
import { HOST_SETTINGS } from "../../shared/settings/host.ts";
import { SETTINGS } from "../../shared/settings/settings.ts";
import { httpFetch } from "../connect/http-fetch.ts";
import { connectInCluster } from "../connect/in-cluster.ts";

const DECLARED = Object.values({ ...HOST_SETTINGS, ...SETTINGS });
// A flag would show these to every user of the machine.
const FLAGGED = DECLARED.filter(({ variable }) => !/TOKENS?$/.test(variable));

async function connect(kubeconfig: string | undefined) {
  if (!kubeconfig) return connectInCluster();
  const { connectKubeconfig } = await import("../connect/kubeconfig.ts");
  return connectKubeconfig(kubeconfig);
}

export async function run(args: string[]): Promise<void> {
  const command = new Command("berth serve")
    .description("Run the Node host. Each flag is also a variable: --http-port is HTTP_PORT.")
    .option("--kubeconfig <file>", "the cluster, when this runs outside it", process.env.KUBECONFIG);
  const environment = { ...process.env };
  for (const { variable, fallback, about } of FLAGGED) {
    const flag = variable.toLowerCase().replaceAll("_", "-");
    const value = /^(true|false)$/.test(fallback) ? "[boolean]" : "<value>";
    command.option(`--${flag} ${value}`, fallback ? `${about} (default: ${fallback})` : about);
    command.on(`option:${flag}`, (given) => Object.assign(environment, { [variable]: given ?? "true" }));
  }
  const { kubeconfig } = command.parse(args, { from: "user" }).opts();

  const told = new Promise((resolve) => process.once("SIGTERM", resolve).once("SIGINT", resolve));
  const serving = await serve(environment, await connect(kubeconfig), (ca) => httpFetch({ ca }));
  await told;
  await serving.close();
}
