// Why an operation started when it did, in sentences.

/** @type {Record<string, [before: string, after: string, uncaused: string]>} */
const VIA_PHRASES = {
  precondition: [" for its precondition, ", ".", " for its precondition."],
  merge: [" for its inputs, of which ", " came last, through a merged event.", " for a merged event."],
  "user event": [" for a user event, which ", " triggered.", " for a user event."],
  barrier: [" for a barrier, at which ", " arrived last.", " for a barrier."],
  subgraph: [" for a subgraph, in which ", " came last.", " for a subgraph."],
  drain: [" for a drain, in which ", " finished last.", " for a drain."],
  poison: [" for an event that ", " poisoned, by failing or by cancelling it.", " for a poisoned event."],
};

class Reasons {
  /** @param {Model} model @param {number} row @param {Link} link */
  constructor(model, row, link) {
    this.model = model;
    this.row = row;
    this.link = link;
    this.track = model.tracks[model.track[row]];
    this.start = model.start[row];
    this.queued = model.queued[row];
    this.waiting = model.waiting[row];
    this.waits = model.waitsOf(row);
    this.blocked = this.waits.reduce((sum, wait) => sum + wait.ns, 0);
    this.running = model.end[row] - this.start - this.blocked;
    this.ready = this.start - this.queued;
    this.created = this.ready - this.waiting;
  }

  /** With the digits that tell the stages of this operation apart. @param {number} time */
  instant(time) {
    const stages = [this.waiting, this.queued, this.running].filter((ns) => ns > 0);
    return formatInstant(time, Math.min(this.start / 100, ...stages), this.start);
  }

  /** Each with the colour of its stage. @returns {[string, Child[]][]} */
  sentences() {
    /** @type {[string, Child[]][]} */
    const all = [
      ["waiting", this.#readiness()],
      ["queued", this.#queueing()],
      ["running", this.#run()],
      ["running", this.#timeOffCpu()],
      ["blocked", this.#blocking()],
    ];
    return all.filter(([, words]) => words.length > 0);
  }

  /** @returns {Child[]} */
  #readiness() {
    const { model, row } = this;
    const via = model.vias[model.via[row]];
    const cause = model.cause[row] >= 0 && this.link({ row: model.cause[row] });
    const launched = `It was launched at ${this.instant(this.created)}`;
    if (model.isCallback(row)) {
      const due = `It was due at ${this.instant(this.ready)}`;
      return cause ? [`${due}, after `, cause, "."] : [`${due}.`];
    }
    if (via === "outside") return [`${launched} from outside any task, and was ready at once.`];
    if (via === "launch")
      return [`${launched} by `, cause || "a task that is not listed", ", and was ready at once."];
    if (via === "callback" && cause && model.isCallback(model.cause[row]))
      return [`${launched} by the callback `, cause, ", and was ready at once."];
    // The recording lacks the call, so the cause is the operation that the callback heard of.
    if (via === "callback")
      return [
        `${launched} by a callback for `,
        cause || "one that is not listed",
        ", and was ready at once.",
      ];

    const waited = [`${launched}, and waited `, strongTime(this.waiting)];
    const phrase = VIA_PHRASES[via];
    if (!phrase) {
      if (this.waiting) return [...waited, ". The recording does not say for what."];
      return [`${launched}. The recording does not say what it depended on.`];
    }
    if (cause) return [...waited, phrase[0], cause, phrase[1]];
    const unlisted =
      via === "precondition"
        ? "It is not listed."
        : "That was triggered from outside any task, or by one that is not listed.";
    return [...waited, `${phrase[2]} ${unlisted}`];
  }

  /** What held its track while it was queued: how many operations, and the last of them. @param {number} ready */
  #ahead(ready) {
    const rows = new Set();
    let last = { row: -1, end: -Infinity };
    for (const lane of this.track.lanes) {
      const first = lowerBound(lane.to, ready + 1);
      let end = lowerBound(lane.to, this.start + 1);
      // A first piece of no length ends where it starts.
      if (lane.operation[end - 1] === this.row) end--;
      if (end <= first) continue;
      for (let piece = first; piece < end; piece++) rows.add(lane.operation[piece]);
      if (lane.to[end - 1] > last.end) last = { row: lane.operation[end - 1], end: lane.to[end - 1] };
    }
    return { count: rows.size, ...last };
  }

  /** @returns {Child[]} */
  #queueing() {
    const place = named(this.track.name);
    if (this.queued === 0) return ["It started on ", place, " without queueing."];
    const queued = ["It was then queued for ", strongTime(this.queued)];
    const { count, row, end } = this.#ahead(this.ready);
    const partial = this.model.omitted > 0 || this.model.report.accounts.one_in > 1;
    if (count === 0) {
      const nothing = partial ? "none of the listed operations finished" : "nothing else finished";
      return [...queued, ", though ", `${nothing} on `, place, " in that time."];
    }
    const others =
      count > 1 ? ` and ${partial ? "at least " : ""}${formatCount(count - 1, "other")} before that` : "";
    const gap = this.start - end;
    const idle =
      gap > this.queued / 2 && ` That left ${formatTime(gap)} in which nothing listed finished there.`;
    return [...queued, " on ", place, ", behind ", this.link({ row }), `${others}.`, idle];
  }

  /** @returns {Child[]} */
  #run() {
    const { device, tracks } = this.model;
    const ran = ["It ran for ", strongTime(this.running)];
    const work = this.model.deviceWorkOf(this.row);
    const count = work.length;
    let total = 0;
    let longest = { ns: -1, at: 0 };
    for (const at of work) {
      const ns = device.to[at] - device.from[at];
      total += ns;
      if (ns > longest.ns) longest = { ns, at };
    }
    if (count === 0) return [...ran, "."];
    return [
      ...ran,
      ", and gave ",
      named(tracks[device.track[longest.at]].name),
      " ",
      strongTime(total),
      count > 1 ? ` of work in ${formatCount(count, "piece")}, the longest being ` : " of work: ",
      this.link({ row: this.row, work: longest.at }),
      ".",
    ];
  }

  /** @returns {Child[]} */
  #timeOffCpu() {
    const time = this.model.offCpuTimeOf(this.row);
    if (!time) return [];
    const parts = [
      time.asleep > 0 && `${formatTime(time.asleep)} asleep, as for a lock or I/O`,
      time.preempted > 0 && `${formatTime(time.preempted)} while other threads had the cores`,
    ].filter(Boolean);
    return [
      "It was off the CPU for ",
      strongTime(time.asleep + time.preempted),
      ` of that: ${parts.join(", and ")}.`,
    ];
  }

  /** @returns {Child[]} */
  #blocking() {
    const { waits } = this;
    if (waits.length === 0) return [];
    const { ns, cause } = waits.reduce((a, b) => (b.ns > a.ns ? b : a));
    const what = cause >= 0 ? this.link({ row: cause }) : "an event that no listed operation triggered";
    if (waits.length === 1) return ["It was blocked once, for ", strongTime(ns), ", on ", what, "."];
    return [
      `It was blocked ${formatCount(waits.length, "time")}, for `,
      strongTime(this.blocked),
      ` in all, and longest (${formatTime(ns)}) on `,
      what,
      ".",
    ];
  }
}

/** @param {number} ns */
function strongTime(ns) {
  return element("b", {}, formatTime(ns));
}
