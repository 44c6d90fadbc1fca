import * as z from "zod";
import { flag, integer, setting, text, type Values } from "./declare.ts";

const role = z.enum(["reconciler", "autoscaler", "extensions", "allocator", "ping"]);
const roles = text.transform((list) => list.split(",").map((each) => each.trim())).pipe(z.array(role));

// Port 0 takes any free one.
const port = integer(0, 65535);

/** The settings that only the Node host reads. */
export const HOST_SETTINGS = {
  roles: setting(
    "ROLES",
    "reconciler,autoscaler,extensions,allocator",
    roles,
    "What this process does: any of reconciler, autoscaler, extensions, allocator and ping.",
  ),
  identity: setting(
    "POD_NAME",
    "",
    text,
    "The name under which it holds Leases. The machine's name and its process id if unset.",
  ),
  address: setting("ADDRESS", "", text, "The address to listen on. Every address if unset."),
  probePort: setting("PROBE_PORT", "8080", port, "The plain port of `/live`, `/ready` and `/metrics`."),
  extensionsPort: setting("EXTENSIONS_PORT", "8081", port, "The TLS port of admission and the aggregated API."),
  certFile: setting("CERT_FILE", "/certs/tls.crt", text, "The certificate of the extensions port."),
  keyFile: setting("KEY_FILE", "/certs/tls.key", text, "Its key."),
  httpPort: setting("HTTP_PORT", "8443", port, "The allocator's REST port."),
  grpcPort: setting("GRPC_PORT", "8443", port, "The allocator's gRPC port, which may be the same."),
  tlsDir: setting("TLS_DIR", "/home/allocator/tls", text, "The folder of the allocator's `tls.crt` and `tls.key`."),
  clientCaDir: setting(
    "CLIENT_CA_DIR",
    "/home/allocator/client-ca",
    text,
    "The folder whose `.crt` and `.pem` files vouch for the allocator's clients.",
  ),
  disableTls: setting("DISABLE_TLS", "false", flag, "Serves the allocator in plain text. Callers then need a token."),
  disableMtls: setting("DISABLE_MTLS", "false", flag, "Asks for no client certificate. Callers then need a token."),
  pingPort: setting("PING_PORT", "8082", port, "The port of the HTTP and the UDP ping."),
  pingResponse: setting("HTTP_RESPONSE", "ok", text, "The body of the HTTP ping."),
  pingRate: setting("UDP_RATE_LIMIT", "20", integer(1), "UDP echoes a second, for each address and port."),
  logDir: setting("LOG_DIR", "", text, "A folder that also gets the log, in rotated files."),
  logLimitMb: setting("LOG_SIZE_LIMIT_MB", "10000", integer(2), "The most that those files may hold."),
  drainSeconds: setting(
    "DRAIN_SECONDS",
    "0",
    integer(0, 600),
    "How long it keeps serving after SIGTERM, with `/ready` failing, so that Services stop sending to it.",
  ),
};

export type HostSettings = Values<typeof HOST_SETTINGS>;
