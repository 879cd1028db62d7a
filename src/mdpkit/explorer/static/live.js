// The source of a live view: it asks Python to solve each edit, and follows the recording.

import { pack, unpack } from "./packet.js";
import { coalesced, delay } from "./pacing.js";

// Milliseconds to wait for a solve before sending a newer one that cancels it.
const PATIENCE = 700;
// And to wait for a further edit, before recording steps that it would make stale.
const lull = (world) => 20 + world.size / 1000;

export class LiveSource {
  #page = String(Math.random());
  #sent = 0;
  #shown = 0;
  #wanted = null;
  #choices = {};
  #solveLatest = coalesced(() => Promise.race([this.#solve(), delay(PATIENCE)]));
  world = null;
  solves = [];

  /** `send` takes a packet and promises the reply's buffer. `listener` hears what comes of it. */
  constructor(send, listener) {
    Object.assign(this, { send, listener });
  }

  /** The reply, or undefined if there is none, in which case the listener has been told why. */
  async ask(ask, fields = {}) {
    let reply;
    try {
      reply = unpack(await this.send(pack({ ask, page: this.#page, ...fields })));
    } catch (error) {
      reply = { error: `The solver did not answer (${error.message}). Is mdpkit still running?` };
    }
    if (reply.error) this.listener.failed(reply.error);
    // Python forgets the oldest page's solve when too many pages are open.
    if (reply.stale && fields.ticket === this.#sent) this.#solveLatest();
    return reply.error || reply.stale ? undefined : reply;
  }

  solve(world, lanes) {
    this.#wanted = { world, lanes };
    this.listener.busy(true);
    this.#solveLatest();
  }

  async picture(lane, number) {
    const solve = this.solves[lane];
    const atEnd = number === Infinity || (solve.finished && number >= solve.numbers.at(-1));
    return atEnd ? solve.end : this.#askRun("picture", { lane, number });
  }

  async choices(state) {
    if (this.#choices.state !== state || this.#choices.ticket !== this.#shown) {
      const ticket = this.#shown;
      const reply = await this.#askRun("choices", { state });
      if (!reply) return undefined;
      this.#choices = { state, ticket, ...reply };
    }
    return this.#choices.choices;
  }

  walk(lane, number, state) {
    return this.#askRun("walk", { lane, number, state });
  }

  #askRun(ask, fields = {}) {
    return this.ask(ask, { ticket: this.#shown, ...fields });
  }

  async #solve() {
    const wanted = this.#wanted;
    const ticket = ++this.#sent;
    const reply = await this.ask("solve", { ticket, ...wanted });
    if (ticket !== this.#sent) return;
    this.#shown = ticket;
    this.world = wanted.world;
    this.solves = reply?.lanes.map((solve, at) => ({ ...wanted.lanes[at], ...solve })) ?? [];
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
