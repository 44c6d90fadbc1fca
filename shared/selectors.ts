import { type Cause, invalid, labelCauses } from "./causes.ts";
import { own } from "./json.ts";
import { labelKeyProblem, labelValueProblem } from "./syntax.ts";

export const OPERATORS = ["In", "NotIn", "Exists", "DoesNotExist"] as const;

export interface Expression {
  key: string;
  operator: (typeof OPERATORS)[number];
  values?: string[];
}

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: Expression[];
}

type Labels = Readonly<Record<string, string>> | undefined;

function holds({ key, operator, values = [] }: Expression, labels: Labels): boolean {
  const value = own(labels, key);
  if (operator === "Exists" || operator === "DoesNotExist") return (value !== undefined) === (operator === "Exists");
  return (value !== undefined && values.includes(value)) === (operator === "In");
}

export function matchesLabels({ matchLabels, matchExpressions }: LabelSelector, labels: Labels): boolean {
  for (const key in matchLabels) if (labels?.[key] !== matchLabels[key]) return false;
  return matchExpressions?.every((expression) => holds(expression, labels)) ?? true;
}

/** The selector as a list query takes it. Only for one that `selectorCauses` passed: nothing is escaped. */
export function formatSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  const expressions = matchExpressions.map(({ key, operator, values = [] }) => {
    if (operator === "Exists") return key;
    if (operator === "DoesNotExist") return `!${key}`;
    // Sorted, because the API server misreads an empty value anywhere but first.
    return `${key} ${operator.toLowerCase()} (${[...new Set(values)].sort().join(",")})`;
  });
  return [...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`), ...expressions].join(",");
}

function expressionProblem({ key, operator, values = [] }: Expression): string | undefined {
  const takesValues = operator === "In" || operator === "NotIn";
  if (takesValues !== values.length > 0) return `${operator} takes ${takesValues ? "at least one value" : "no values"}`;
  return labelKeyProblem(key) ?? values.map(labelValueProblem).find(Boolean);
}

export function selectorCauses({ matchLabels, matchExpressions = [] }: LabelSelector, field: string): Cause[] {
  const expressions = matchExpressions.flatMap((expression) => {
    const problem = expressionProblem(expression);
    return problem ? [invalid(field, expression, problem)] : [];
  });
  return [...labelCauses(matchLabels, field), ...expressions];
}
