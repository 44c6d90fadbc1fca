/** A number while that is exact, a bigint beyond. `<` and `===` therefore work between any two. */
export type Int64 = number | bigint;

export const INT64_MAX = 9223372036854775807n;
export const INT64_MIN = -9223372036854775808n;

export function toInt64(value: bigint): Int64 {
  const rounded = Number(value);
  return Number.isSafeInteger(rounded) ? rounded : value;
}

/** Saturates at the ends of the 64-bit range. */
export function add(a: Int64, b: Int64): Int64 {
  if (typeof a === "number" && typeof b === "number" && Number.isSafeInteger(a + b)) return a + b;
  return toInt64(clamp(BigInt(a) + BigInt(b), INT64_MIN, INT64_MAX));
}

export function subtract(a: Int64, b: Int64): Int64 {
  return add(a, -b);
}

export function clamp<T extends Int64>(value: T, low: T, high: T): T {
  return value < low ? low : value > high ? high : value;
}

export function compare<T extends Int64 | string>(a: T, b: T): number {
  return a < b ? -1 : a > b ? 1 : 0;
}
