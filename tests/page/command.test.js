// Pages that the command writes, against its own JSON. COMMAND is `debrief`, and CHOLESKY the example.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { clickAt, pageTest, textOf, textsOf, viewOf } from "./browser.js";

const COMMAND = resolve(process.env.COMMAND);
const CHOLESKY = resolve(process.env.CHOLESKY);
const ARGUMENTS = ["--size", "512", "--tile", "64", "--debrief-cpus", "2"];

function run(cwd, program, ...words) {
  return execFileSync(program, words, { cwd, encoding: "utf8", stdio: "pipe", timeout: 60_000 });
}

function record(scratch) {
  run(scratch, COMMAND, "run", "-o", "x.debrief", "--", CHOLESKY, ...ARGUMENTS);
}

function report(scratch, ...options) {
  const json = run(scratch, COMMAND, "report", "x.debrief", "--html", "x.html", "--json", ...options);
  return { json: JSON.parse(json), html: readFileSync(join(scratch, "x.html"), "utf8") };
}

/** The operations that the page lists. */
function listed(page) {
  return page.evaluate(() => {
    const { model } = debrief;
    return Array.from(model.start, (start, row) => ({
      row,
      name: model.nameOf(row),
      track: model.track[row],
      place: model.tracks[model.track[row]].name,
      ready: start - model.queued[row],
      start,
      end: model.end[row],
      cause: model.cause[row],
      via: model.vias[model.via[row]],
      critical: model.pathStep[row] >= 0,
    }));
  });
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const lengthOf = ({ start, end }) => end - start;

async function assertTotals(page, json) {
  assert.deepEqual(
    await textsOf(page, "#kinds td .name"),
    json.kinds.map(({ name }) => name),
  );
  assert.deepEqual(
    await textsOf(page, "#kinds td:nth-child(2)"),
    json.kinds.map(({ count }) => String(count)),
  );
  const busy = (100 * sum(json.processors.map(({ utilisation }) => utilisation))) / json.processors.length;
  const [charted] = await textsOf(page, ".reading");
  assert.ok(Math.abs(charted.match(/\d+/)[0] - busy) <= 1, `${charted} against ${busy}`);
}

pageTest("the page of a real run agrees with its JSON", async (open, scratch) => {
  record(scratch);
  const { json, html } = report(scratch);
  const page = await open(html);
  assert.deepEqual(await textsOf(page, ".notice"), []);
  await assertTotals(page, json);

  const operations = await listed(page);
  for (const { name, count, max_ns, total_ns } of json.kinds) {
    const lengths = operations.filter((each) => each.name === name).map(lengthOf);
    assert.deepEqual([lengths.length, Math.max(...lengths), sum(lengths)], [count, max_ns, total_ns], name);
  }
  for (const { name, operations: count } of json.processors)
    assert.equal(operations.filter(({ place }) => place === name).length, count, name);
  assert.equal(
    await page.locator(".histogram span").count(),
    sum(json.kinds.map(({ histogram }) => histogram.length)),
  );
  const peaks = await page.evaluate(() =>
    debrief.model.memory.map(({ name, bytes }) => [name, Math.max(...bytes)]),
  );
  assert.ok(peaks.length > 0);
  assert.deepEqual(new Map(peaks), new Map(json.memories.map(({ name, peak_bytes }) => [name, peak_bytes])));

  const path = await page.evaluate(() => debrief.model.path);
  assert.deepEqual([...path.from, json.critical_path.length_ns], [0, ...path.to]);
  const stepped = path.operation.filter((row) => row >= 0).map((row) => operations[row].name);
  for (const { name } of json.kinds)
    assert.equal(
      stepped.filter((each) => each === name).length,
      json.critical_path.kinds.find((kind) => kind.name === name)?.steps ?? 0,
      name,
    );
});

pageTest("a click in a real run names a cause that had ended by then", async (open, scratch) => {
  record(scratch);
  const page = await open(report(scratch).html);
  const operations = await listed(page);
  const dependent = operations.filter(({ via }) => via === "precondition" || via === "merge");
  for (const { row, cause, ready } of dependent) assert.ok(operations[cause].end <= ready, `row ${row}`);

  // The launching thread may be so slow that nothing waits.
  const chosen = dependent.find(({ place }) => place.includes("cpu")) ?? operations.at(-1);
  await page.evaluate(({ start, end }) => debrief.view.show(start, 0.4, 5 * (end - start)), chosen);
  await clickAt(page, chosen.track, (chosen.start + chosen.end) / 2);
  assert.equal((await viewOf(page)).selected, chosen.row);
  assert.equal(await textOf(page, "#inspector h3"), chosen.name);
  assert.deepEqual(
    await textsOf(page, ".reasons li:first-child .link"),
    chosen.cause < 0 ? [] : [operations[chosen.cause].name],
  );
});

pageTest(
  "beyond --max-operations the page keeps the critical path and the longest, and says so",
  async (open, scratch) => {
    record(scratch);
    const all = await listed(await open(report(scratch).html));
    const critical = all.filter((each) => each.critical);
    const others = all.filter((each) => !each.critical).sort((a, b) => lengthOf(b) - lengthOf(a));
    const extra = Math.floor(others.length / 4);
    const most = critical.length + extra;

    const { json, html } = report(scratch, "--max-operations", String(most));
    const page = await open(html);
    assert.match(
      await textOf(page, ".aggregated"),
      new RegExp(`Of ${all.length} operations it draws ${most}:`),
    );
    await assertTotals(page, json);
    const lengths = (operations) => Float64Array.from(operations, lengthOf).sort();
    assert.deepEqual(lengths(await listed(page)), lengths([...critical, ...others.slice(0, extra)]));

    const exact = await open(report(scratch, "--max-operations", String(all.length)).html);
    assert.deepEqual(await textsOf(exact, ".aggregated"), []);
  },
);

pageTest("a program's name with markup and invalid UTF-8 reaches the page as text", async (open, scratch) => {
  const name = '=1,"a"\n<img src=x onerror=alert(1)><!--@DATA@';
  symlinkSync(CHOLESKY, Buffer.concat([Buffer.from(join(scratch, name)), Buffer.of(0xff)]));
  // Node can pass only valid UTF-8 as an argument, so the shell finds the link.
  run(scratch, "sh", "-c", '"$0" run -o x.debrief -- ./=* "$@"', COMMAND, ...ARGUMENTS);
  const page = await open(report(scratch).html);
  assert.equal(await textOf(page, "h1 > .name"), `${name}\ufffd`);
  assert.equal(await page.locator("img").count(), 0);
});
