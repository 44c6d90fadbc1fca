import type { Ticket, Version, Violation } from "./history.ts";
import { byName, countOf, type Game, gained, type History, isInMatch } from "./history.ts";

/** The write that gave a ticket its server. */
interface Seat {
  server: string;
  version: Version;
  /** The version that ended that match. */
  end?: Version;
}

/** Answers after which an unkeyed request may or may not have taken a server. */
const UNSETTLED = ["InDoubt", "Lost"];
const EXPECTED = [...UNSETTLED, "Allocated", "Full", "Gone", "Overloaded", "Unavailable", "HomeUnreachable"];

function* checkTicket({ id, keyed, attempts }: Ticket, seats: Seat[], game: Game | undefined): Generator<Violation> {
  const [seat] = seats;
  const places = seats.map(({ server, version }) => `${server}@${version.revision}`);
  const detail = `${id}, answered ${attempts.map((it) => it.server ?? it.answer)}, is stored at [${places}]`;
  const answers = attempts.map(({ answer }) => answer);
  if (answers.some((answer) => !EXPECTED.includes(answer))) yield { rule: "an unexpected answer", detail };
  if (seats.length > 1) yield { rule: "one request was applied twice", detail };

  for (const { answer, server, sentAt, answeredAt } of attempts) {
    if (answer === "Allocated" && !seats.some((each) => each.server === server)) {
      yield { rule: "an acknowledged allocation is not stored", detail };
    }
    if (answer === "Allocated" && seat?.end && seat.end.heardAt < sentAt) {
      yield { rule: "a replay gave a server whose match was over", detail };
    }
    if (answer !== "Gone" || !seat) continue;
    const released = game?.releases.some(({ at }) => at < answeredAt) && seat.end;
    if (!released && !(game?.endedAt && game.endedAt < answeredAt)) {
      yield { rule: "a key was told that its running match is gone", detail };
    }
  }
  const mayHold = keyed ? ["Allocated", "Gone"] : ["Allocated", ...UNSETTLED];
  if (seat && !answers.some((answer) => mayHold.includes(answer))) {
    yield { rule: keyed ? "a keyed request stranded a server" : "a refused request took a server", detail };
  }
}

/** No server goes to two matches, and each request takes at most one, which is the one that it was told of. */
export function* checkAllocations({ servers, tickets, games }: History): Generator<Violation> {
  const kinds = new Map(tickets.map(({ id, kind }) => [id, kind]));
  const seats = new Map<string, Seat[]>();
  for (const [server, versions] of byName(servers)) {
    for (const [at, version] of versions.entries()) {
      const before = versions[at - 1];
      const seated = gained(before, version, "tickets");
      const from = before?.object.status?.state;
      const detail = `${server}@${version.revision} went from ${from} to [${seated}]`;
      if (countOf(version.object, "seated") - countOf(before?.object, "seated") !== seated.length) {
        yield { rule: "a counter and a list of one allocation disagree", detail };
      }
      if (seated.length === 0) continue;
      if (seated.some((id) => kinds.get(id) === "match") && (from !== "Ready" || seated.length > 1)) {
        yield { rule: "a server was handed to two matches", detail };
      } else if (!isInMatch(version) || (from !== "Ready" && from !== "Allocated")) {
        yield { rule: "a server was handed out that could not be played on", detail };
      }
      const end = versions.slice(at).find((later) => !isInMatch(later));
      for (const id of seated) seats.set(id, [...(seats.get(id) ?? []), { server, version, end }]);
    }
  }
  for (const ticket of tickets) {
    const taken = seats.get(ticket.id) ?? [];
    yield* checkTicket(ticket, taken, games[taken[0]?.server ?? ""]);
  }
}
