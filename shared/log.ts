import { stringifyJson } from "./json.ts";

export const LOG_LEVELS = ["trace", "debug", "info", "warning", "error"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];
export type Logger = Record<LogLevel, (message: string, fields?: Record<string, unknown>) => void>;

/** One JSON object a line, so no field can forge another line. */
export function createLogger(source: string, least: LogLevel, write: (line: string) => void = console.log): Logger {
  const at = (severity: LogLevel): Logger[LogLevel] =>
    LOG_LEVELS.indexOf(severity) < LOG_LEVELS.indexOf(least)
      ? () => {}
      : (message, fields) =>
          write(stringifyJson({ time: new Date().toISOString(), severity, source, message, ...fields }));
  return { trace: at("trace"), debug: at("debug"), info: at("info"), warning: at("warning"), error: at("error") };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
