import { flag, setting } from "./declare.ts";

export const admit = {
  podPreserveUnknownFields: setting(
    "POD_PRESERVE_UNKNOWN_FIELDS",
    "false",
    flag,
    "Admits pod template fields that Berth does not know, such as those of a newer Kubernetes.",
  ),
};
