// Pages that the command writes, against its own JSON.
import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { clickAt, pageTest, tableOf, textOf, textsOf, viewOf } from "./browser.js";
import { CHOLESKY, COMMAND, report, run, SUBJECT } from "./programs.js";

const ARGUMENTS = ["--size", "512", "--tile", "64", "--debrief-cpus", "2"];

function record(scratch, words = [CHOLESKY, ...ARGUMENTS]) {
  run(scratch, COMMAND, "run", "-o", "x.debrief", "--", ...words);
}

/** The operations that the page lists. */
function listed(page) {
  return page.evaluate(() => {
    const { model } = debrief;
    return Array.from(model.start, (start, row) => ({
      row,
      name: model.nameOf(row),
      isCall: model.report.kinds[model.kind[row]].type === "callback",
      isLongest: model.longest.includes(row),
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
  const cpus = json.processors.filter(({ name }) => name.includes("cpu"));
  const busy = (100 * sum(cpus.map(({ utilisation }) => utilisation))) / cpus.length;
  const headline = (await textsOf(page, "#figures .value"))[2];
  assert.ok(Math.abs(headline.match(/\d+/)[0] - busy) <= 1, `${headline} against ${busy}`);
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
    assert.equal(operations.filter(({ place, isCall }) => place === name && !isCall).length, count, name);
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
  const dependent = operations.filter(
    ({ via, isCall }) => !isCall && (via === "precondition" || via === "merge"),
  );
  for (const { row, cause, ready } of dependent) assert.ok(operations[cause].end <= ready, `row ${row}`);

  // The launching thread may be so slow that nothing waits.
  const chosen =
    dependent.find(({ place }) => place.includes("cpu")) ?? operations.findLast(({ isCall }) => !isCall);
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
    const critical = all.filter((each) => each.critical || each.isLongest);
    const others = all.filter((each) => !critical.includes(each)).sort((a, b) => lengthOf(b) - lengthOf(a));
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

pageTest(
  "however few operations are listed, Longest leads to the longest of its kind",
  async (open, scratch) => {
    record(scratch);
    const { kinds } = report(scratch).json;
    // With room for only two, the other kinds have no link at all.
    for (const most of [kinds.length, 2]) {
      const page = await open(report(scratch, "--max-operations", String(most)).html);
      const links = await page.locator("#kinds").getByTitle("Show it in the timeline").all();
      assert.equal(links.length, most);
      const operations = await listed(page);
      for (const link of links) {
        await link.dispatchEvent("click");
        const chosen = operations[(await viewOf(page)).selected];
        assert.equal(lengthOf(chosen), kinds.find(({ name }) => name === chosen.name).max_ns);
      }
    }
  },
);

pageTest(
  "a real run's failures, tags, callbacks, regions and predictions reach the page",
  async (open, scratch) => {
    record(scratch, [SUBJECT]);
    const { json, html } = report(scratch);
    const page = await open(html);
    const follow = (where, name) => page.locator(`${where} .link`, { hasText: name }).first().click();

    // The recording traces poison to the failure that began it, however many events lie between.
    for (const name of ["link", "pack"]) {
      await follow("#failures", "parse");
      assert.deepEqual((await textsOf(page, ".consequences .link")).sort(), ["link", "pack"]);
      await follow(".consequences", name);
      assert.equal(await textOf(page, "#inspector h3"), name);
    }

    await page.locator("#kinds tr", { hasText: "tile" }).getByTitle("Show it in the timeline").click();
    const [source, tags] = await textsOf(page, "#inspector dd");
    assert.match(source, /subject\.cc:\d+$/);
    assert.match(tags, /^size = 64, i = \d$/);

    const calls = (await listed(page)).filter(({ isCall }) => isCall);
    assert.deepEqual(
      calls.map(({ name, place }) => [name, place]),
      new Array(8).fill(["note", "utility 0"]),
    );
    await follow("#regions", "relax");
    assert.equal((await textsOf(page, "#inspector dd"))[0], "tile > sweep > relax");

    assert.equal(await page.locator("#findings li").count(), json.findings.length);
    const predicted = JSON.parse(run(scratch, COMMAND, "predict", "x.debrief", "--cpus", "4", "--json"));
    const faster = JSON.parse(run(scratch, COMMAND, "predict", "x.debrief", "--faster", "part=2", "--json"));
    const { scaling, gains } = await page.evaluate(() => debrief.model.prediction);
    const timeWith = (count) => scaling.find(({ cpus }) => cpus === count).predicted_ns;
    assert.equal(timeWith(4), predicted.predicted_ns);
    const { gain_ns } = gains.find(({ kind }) => json.kinds[kind].name === "part");
    assert.equal(gain_ns, Math.max(0, timeWith(2) - faster.predicted_ns));
    assert.ok((await tableOf(page, "gains")).some((row) => row.Kind === "part"));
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
