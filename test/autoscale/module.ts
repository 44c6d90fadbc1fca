// A tiny Extism plugin, assembled here so that the tests need no compiler. Every length fits one byte.

const [I32, I64] = [0x7f, 0x7e];
const [UNREACHABLE, LOOP, VOID, END, BR, CALL] = [0x00, 0x03, 0x40, 0x0b, 0x0c, 0x10];
const [GET, TEE, I32_CONST, I64_CONST] = [0x20, 0x22, 0x41, 0x42];

const sized = (bytes: number[]) => [
  ...(bytes.length < 128 ? [bytes.length] : [bytes.length | 128, bytes.length >> 7]),
  ...bytes,
];
const vector = (items: number[][]) => [items.length, ...items.flat()];
const name = (text: string) => sized([...Buffer.from(text)]);
const section = (id: number, items: number[][]) => [id, ...sized(vector(items))];
const signature = (takes: number[], gives: number[]) => [0x60, ...sized(takes), ...sized(gives)];

const TYPES = [signature([I64], [I64]), signature([I64, I32], []), signature([I64, I64], []), signature([], [I32])];
const IMPORTS = { alloc: 0, store_u8: 1, config_get: 0, length: 0, output_set: 2 };
const call = (imported: keyof typeof IMPORTS) => [CALL, Object.keys(IMPORTS).indexOf(imported)];

/** The config key whose value `scale` gives as its answer. */
export const ANSWER_KEY = "0";

const FUNCTIONS = {
  scale: [
    [I64_CONST, 1, ...call("alloc"), TEE, 0, I32_CONST, ANSWER_KEY.charCodeAt(0), ...call("store_u8")],
    [GET, 0, ...call("config_get"), TEE, 0, GET, 0, ...call("length"), ...call("output_set"), I32_CONST, 0],
  ].flat(),
  spin: [LOOP, VOID, BR, 0, END, I32_CONST, 0],
  trap: [UNREACHABLE],
};

/** Under another `namespace` its imports cannot be met. */
export function assemble(namespace = "extism:host/env"): Buffer {
  const imports = Object.entries(IMPORTS).map(([field, type]) => [...name(namespace), ...name(field), 0, type]);
  const exports = Object.keys(FUNCTIONS).map((field, index) => [...name(field), 0, imports.length + index]);
  const bodies = Object.values(FUNCTIONS).map((code) => sized([...vector([[1, I64]]), ...code, END]));
  return Buffer.from([
    ...Buffer.from("\0asm\x01\0\0\0"),
    ...section(1, TYPES),
    ...section(2, imports),
    ...section(
      3,
      bodies.map(() => [3]),
    ),
    ...section(5, [[0, 1]]),
    ...section(7, [...exports, [...name("memory"), 2, 0]]),
    ...section(10, bodies),
  ]);
}
