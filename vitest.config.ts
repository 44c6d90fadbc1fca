import { defineConfig } from "vitest/config";

const NEEDS_REAL_NODES = "test/cluster/**/*.test.ts";

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === "cluster" ? [NEEDS_REAL_NODES] : ["{shared,functions,sidecar,infra,test}/**/*.test.ts"],
    exclude: mode === "cluster" ? [] : [NEEDS_REAL_NODES],
    // Tests poll for outcomes, so only a failure waits this long.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // A file mostly waits for its cluster, so two cores carry two files.
    maxWorkers: "100%",
    maxConcurrency: 8,
  },
}));
