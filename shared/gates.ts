const DEFAULT_GATES = {
  AutopilotPassthroughPort: true,
  CountsAndLists: true,
  DisableResyncOnSDKServer: true,
  Example: false,
  FleetAutoscaleRequestMetaData: true,
  GKEAutopilotExtendedDurationPods: true,
  PlayerAllocationFilter: false,
  PlayerTracking: false,
  PortPolicyNone: true,
  PortRanges: true,
  ProcessorAllocator: false,
  RollingUpdateFix: true,
  ScheduledAutoscaler: true,
  SidecarContainers: true,
  WasmAutoscaler: false,
};

export type Gates = typeof DEFAULT_GATES;

/** Reads the spellings that Agones's flags take. */
export function parseBoolean(text: string): boolean | undefined {
  return /^(1|t|true)$/i.test(text) ? true : /^(0|f|false)$/i.test(text) ? false : undefined;
}

/** Reads `A=true&B=false`. Throws on a name or value that it does not know. */
export function parseGates(query: string): Gates {
  const gates = { ...DEFAULT_GATES };
  for (const [name, text] of new URLSearchParams(query)) {
    if (!Object.hasOwn(gates, name)) throw new Error(`${JSON.stringify(name)} is not a feature gate`);
    const on = parseBoolean(text);
    if (on === undefined) throw new Error(`feature gate ${name} must be true or false, not ${JSON.stringify(text)}`);
    gates[name as keyof Gates] = on;
  }
  return gates;
}

export function formatGates(gates: Gates): string {
  return Object.entries(gates)
    .map(([name, on]) => `${name}=${on}`)
    .join("&");
}
