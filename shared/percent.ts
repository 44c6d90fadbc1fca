/** The number in a percentage such as `25%`, if it is from 1 to 99: the range that rollouts and buffers allow. */
export function properPercent(text: string): number | undefined {
  const percent = /^\+?\d+%$/.test(text) ? Number.parseInt(text, 10) : 0;
  return percent >= 1 && percent <= 99 ? percent : undefined;
}
