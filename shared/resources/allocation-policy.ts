import * as z from "zod";
import type { Stored } from "../kube/objects.ts";
import { base64Bytes, count32, quantity64 } from "./common.ts";

export const allocationPolicySpec = z.object({
  priority: count32.describe("Lower priorities are tried first."),
  weight: quantity64.describe("The share of requests among policies of one priority."),
  connectionInfo: z
    .object({
      clusterName: z.string().optional(),
      allocationEndpoints: z.array(z.string()).min(1).optional().describe("None means this cluster."),
      secretName: z.string().optional(),
      namespace: z.string(),
      serverCa: base64Bytes.optional(),
    })
    .optional(),
});

export interface AllocationPolicy extends Stored {
  spec?: z.output<typeof allocationPolicySpec>;
}
