/** Runs at most `width` tasks at once, in the order given. */
export function pool(width: number) {
  let running = 0;
  const waiting = new Set<() => void>();
  return async <T>(task: () => Promise<T>): Promise<T> => {
    if (running < width) running++;
    else await new Promise<void>((resolve) => waiting.add(resolve));
    try {
      return await task();
    } finally {
      const [next] = waiting;
      if (next) {
        waiting.delete(next);
        next();
      } else running--;
    }
  };
}
