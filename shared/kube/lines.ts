/** Twice etcd's largest object, so only a broken stream gets there. */
export const MAX_LINE_LENGTH = 8 * 1024 * 1024;

/** The whole lines of a stream. A last line without its newline was cut short, and is dropped. */
export async function* lines(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let partial = "";
  for await (const chunk of chunks) {
    const parts = decoder.decode(chunk, { stream: true }).split("\n");
    parts[0] = partial + parts[0];
    partial = parts.pop() ?? "";
    for (const line of parts) if (line.trim()) yield line;
    if (partial.length > MAX_LINE_LENGTH) throw new Error(`a watch event is over ${MAX_LINE_LENGTH} characters long`);
  }
}
