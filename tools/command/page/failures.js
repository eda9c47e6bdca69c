// Which operations failed, and which failures led to which.

class Failures {
  /** By row. @type {Map<number, FailureText>} */
  #ofRow = new Map();
  /** The first operation with each name and reason. @type {Map<string, Target>} */
  #first = new Map();
  /** By the key of their cause. @type {Map<string, Target[]>} */
  #consequences = new Map();

  /** @param {PageData} data */
  constructor({ failed, failure_texts: texts, unstarted, blocked }) {
    this.texts = texts;
    this.unstarted = unstarted;
    failed.operation.forEach((row, index) => {
      const text = texts[failed.failure[index]];
      this.#ofRow.set(row, text);
      // Poison ends a task's last wait.
      const wait = lowerBound(blocked.operation, row + 1) - 1;
      const cause = text.is_consequence && blocked.operation[wait] === row ? blocked.cause[wait] : -1;
      this.#add({ row }, text, operationTarget(cause));
    });
    unstarted.failure.forEach((failure, index) =>
      this.#add({ row: -1, unstarted: index }, texts[failure], this.causeOf(index)),
    );
  }

  /** @param {Target} target @param {FailureText} text @param {Target | null} cause */
  #add(target, { name, reason }, cause) {
    const key = JSON.stringify([name, reason]);
    if (!this.#first.has(key)) this.#first.set(key, target);
    if (!cause) return;
    const others = this.consequencesOf(cause);
    others.push(target);
    this.#consequences.set(`${cause.row} ${cause.unstarted}`, others);
  }

  /** How many of the operations that the timeline draws have failed. */
  get size() {
    return this.#ofRow.size;
  }

  /** @param {number} row */
  has(row) {
    return this.#ofRow.has(row);
  }

  /** Why it failed, if it did. @param {Target} target */
  reasonOf({ row, unstarted }) {
    const text =
      unstarted === undefined ? this.#ofRow.get(row) : this.texts[this.unstarted.failure[unstarted]];
    return text?.reason;
  }

  /** What cancelled an operation that never started. @param {number} index @returns {Target | null} */
  causeOf(index) {
    const unstarted = this.unstarted.unstarted_cause[index];
    return unstarted >= 0 ? { row: -1, unstarted } : operationTarget(this.unstarted.cause[index]);
  }

  /** What failed directly because of it. @param {Target} target */
  consequencesOf({ row, unstarted }) {
    return this.#consequences.get(`${row} ${unstarted}`) ?? [];
  }

  /** An operation for a row of the report's failures. Null for instances. @param {{name: string, reason: string}} failure */
  firstOf({ name, reason }) {
    return this.#first.get(JSON.stringify([name, reason])) ?? null;
  }
}
