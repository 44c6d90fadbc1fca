/** FNV-1a. Stored names rest on it, so it must never change. */
export function hash(text: string): number {
  let state = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) state = Math.imul(state ^ text.charCodeAt(at), 0x01000193);
  return state >>> 0;
}

/** An evenly spread fraction in (0, 1]. The homes of idempotency keys rest on it. */
export function hashFraction(text: string): number {
  const plain = hash(text);
  const mixed = Math.imul(plain ^ (plain >>> 16), 0x85ebca6b);
  return (((mixed ^ (mixed >>> 13)) >>> 0) + 1) / 2 ** 32;
}
