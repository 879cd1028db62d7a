// The source of a live view: it asks Python to solve each edit, and follows the recording.

import { pack, unpack } from "./packet.js";
import { coalesced, delay } from "./pacing.js";
import { hasMoves } from "./world.js";

// Milliseconds to wait for a solve before sending a newer one that cancels it.
const PATIENCE = 700;
// And between tries to reach a server that has gone.
const RETRY = 500;
// And to wait for a further edit, before recording steps that it would make stale.
const lull = (world) => 20 + world.size / 1000;
// Enough for two boards, and the steps on either side of one that a backup reads.
const MOST_REMEMBERED = 8;
// The rest are made again once the server is back.
const ASKED_BY_THE_USER = ["open", "example", "walk"];

export class LiveSource {
  #page = String(Math.random());
  #sent = 0;
  #shown = 0;
  #wanted = null;
  #remembered = new Map();
  #offline = false;
  #solveLatest = coalesced(() => Promise.race([this.#solve(), delay(PATIENCE)]));
  world = null;
  solves = [];
  endless = null;
  mostStatesInViews = 0;

  /** `send` takes a packet, and promises the reply's buffer, or null if nobody is there.
   * `listener` hears what comes of it. */
  constructor(send, listener) {
    Object.assign(this, { send, listener });
  }

  /** The reply, or undefined if there is none, in which case the listener has been told why. */
  async ask(ask, fields = {}) {
    let reply;
    try {
      const buffer = await this.send(pack({ ask, page: this.#page, ...fields }));
      if (!buffer) return void this.#reconnect(ask);
      reply = unpack(buffer);
    } catch (error) {
      reply = { error: `The solver failed: ${error.message}` };
    }
    const outdated = fields.ticket < this.#sent;
    if (reply.error && !outdated)
      this.listener[ask === "solve" ? "unsolved" : "refused"](reply.error);
    // Python forgets a page's solve when it restarts, or when too many pages are open.
    if (reply.stale && fields.ticket === this.#sent) this.#solveLatest();
    return reply.error || reply.stale ? undefined : reply;
  }

  /** `pin` is the step on show, which the recording must keep. */
  solve(world, lanes, pin) {
    this.#wanted = { world, lanes, pin };
    this.listener.busy(true);
    this.#solveLatest();
  }

  viewsOf(world) {
    if ((world.places?.length ?? world.size) > this.mostStatesInViews) return [];
    return hasMoves(world) ? ["q", "visits"] : ["visits"];
  }

  /** Without a `view`, the step is only read, and is not the one on show. */
  async picture(lane, number, view = null) {
    const solve = this.solves[lane];
    const pin = view !== null;
    if (pin) this.#wanted.pin = number;
    const atEnd = number === Infinity || (solve.finished && number >= solve.numbers.at(-1));
    if (atEnd && (view ?? "values") === "values") return solve.end;
    const step = atEnd && solve.finished ? solve.end.number : number;
    return this.#recall("picture", { lane, number: step, view: view ?? "values", pin });
  }

  async read(lane, number) {
    return (await this.#recall("read", { lane, number }))?.read;
  }

  about(state) {
    return this.#recall("state", { state });
  }

  walk(lane, number, state) {
    return this.#askRun("walk", { lane, number, state });
  }

  #askRun(ask, fields = {}) {
    return this.ask(ask, { ticket: this.#shown, ...fields });
  }

  async #recall(ask, fields) {
    const key = JSON.stringify([this.#shown, ask, fields]);
    const reply = this.#remembered.get(key) ?? (await this.#askRun(ask, fields));
    this.#remembered.delete(key);
    if (reply) this.#remembered.set(key, reply);
    const [oldest] = this.#remembered.keys();
    if (this.#remembered.size > MOST_REMEMBERED) this.#remembered.delete(oldest);
    return reply;
  }

  async #reconnect(ask) {
    if (!this.#offline || ASKED_BY_THE_USER.includes(ask)) this.listener.offline();
    if (this.#offline) return;
    this.#offline = true;
    do await delay(RETRY);
    while (!(await this.ask("ping")));
    this.#offline = false;
    if (this.#wanted) this.#solveLatest();
  }

  async #solve() {
    const wanted = this.#wanted;
    const ticket = ++this.#sent;
    this.listener.busy(true);
    const reply = await this.ask("solve", { ticket, ...wanted });
    if (ticket !== this.#sent) return;
    this.#shown = ticket;
    this.world = wanted.world;
    this.solves = reply?.lanes.map((solve, at) => ({ ...wanted.lanes[at], ...solve })) ?? [];
    this.endless = reply?.endless;
    if (reply) this.listener.solved();
    await this.listener.changed();
    this.#follow(ticket, wanted);
  }

  async #follow(ticket, wanted) {
    const current = () => ticket === this.#sent && wanted === this.#wanted;
    const running = () => this.solves.some((solve) => !solve.finished);
    if (running()) await delay(lull(wanted.world));
    while (current() && running()) {
      const reply = await this.#askRun("advance");
      if (!reply || !current()) break;
      const news = this.solves.some((solve, at) => !solve.problem !== !reply.lanes[at].problem);
      this.solves = this.solves.map((solve, at) => ({ ...solve, ...reply.lanes[at] }));
      if (news) this.listener.solved();
      await this.listener.changed();
    }
    if (current()) this.listener.busy(false);
  }
}
