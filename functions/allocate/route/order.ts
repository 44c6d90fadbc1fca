import { compare } from "../../../shared/int64.ts";
import { own } from "../../../shared/json.ts";
import type { Routing } from "../../../shared/resources/allocation.ts";
import type { Location } from "../../../shared/settings/clusters.ts";
import type { Rankable } from "./destination.ts";

/** Grows with the great-circle distance. */
function remoteness(a: Location, b: Location): number {
  const radians = (degrees: number) => (degrees * Math.PI) / 180;
  const [latA, latB] = [radians(a.latitude), radians(b.latitude)];
  const apart = Math.cos(radians(a.longitude - b.longitude));
  return -(Math.sin(latA) * Math.sin(latB) + Math.cos(latA) * Math.cos(latB) * apart);
}

/**
 * The places that a request may use, best first: by the players' worst latency, else by distance, then by priority
 * and weight. `draw` gives each place a fraction in (0, 1].
 */
export function order<T extends Rankable>(
  places: readonly T[],
  { players = [], maxLatencyMs, location, avoidClusters = [] }: Routing,
  draw: (name: string) => number,
): T[] {
  const cost = (place: T) => {
    if (players.length > 0) return Math.max(...players.map(({ latencyMs }) => own(latencyMs, place.name) ?? Infinity));
    return location && place.location ? remoteness(location, place.location) : Infinity;
  };
  const cap = (players.length > 0 && maxLatencyMs) || Infinity;
  return places
    .filter(({ name, weight }) => weight > 0 && !avoidClusters.includes(name))
    .map((place) => ({ place, cost: cost(place), lot: -Math.log(draw(place.name)) / place.weight }))
    .filter(({ cost }) => cost <= cap)
    .sort((a, b) => compare(a.cost, b.cost) || a.place.priority - b.place.priority || a.lot - b.lot)
    .map(({ place }) => place);
}
