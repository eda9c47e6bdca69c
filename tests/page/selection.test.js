// Selecting things and moving between them, on made-up recordings.
import assert from "node:assert/strict";
import {
  assemble,
  BOTH_BROWSERS,
  clickAt,
  coloursAt,
  doubleClickAt,
  drawn,
  EVERYWHERE,
  pageTest,
  pointAt,
  textOf,
  textsOf,
  viewOf,
} from "./browser.js";
import { MS, recording, smallRecording } from "./recordings.js";

const at = (from, to) => ({ start: from * MS, end: to * MS });
const span = (operation, from, to) => ({ operation, from: from * MS, to: to * MS });
const cpus = (count) => Array.from({ length: count }, (_, index) => [`cpu ${index}`, "processor"]);
const selectedName = (page) => textOf(page, "#inspector h3");
const follow = (page, where, name) => page.locator(`${where} .link`, { hasText: name }).first().click();

async function assertInView(page, fromMs, toMs) {
  const { from, span } = await viewOf(page);
  assert.ok(from <= fromMs * MS && from + span >= toMs * MS, `the view is ${span} ns from ${from}`);
  return span / MS;
}

/** Whether the selection's outline is drawn in a column of a track. */
async function isOutlined(page, track, ms) {
  return (await coloursAt(page, track, ms * MS)).includes("selection");
}

pageTest(
  "a failure leads to what it cancelled and back, and the rows of Failures are links",
  async (open) => {
    const poisoned = "cancelled: its precondition was poisoned";
    const data = recording({
      tracks: cpus(2),
      operations: [
        { name: "parse", track: 0, ...at(0, 40), failure: "bad header" },
        { name: "watch", track: 1, ...at(10, 50), failure: "its event was poisoned", isConsequence: true },
      ],
      blocked: [{ ...span(1, 20, 40), cause: 0 }],
      unstarted: [
        { name: "link", failure: poisoned, at: 40 * MS, cause: 0 },
        { name: "pack", failure: poisoned, at: 41 * MS, unstarted_cause: 0 },
      ],
    });
    const page = await open(assemble(data));
    await clickAt(page, 0, 20 * MS);
    assert.deepEqual(await textsOf(page, ".consequences .link"), ["watch", "link"]);
    await follow(page, ".consequences", "link");
    assert.equal(await textOf(page, "#inspector .failure"), `Failed: ${poisoned}`);
    assert.equal(await textOf(page, ".reasons li"), "It was cancelled because of parse.");
    await follow(page, ".consequences", "pack");
    for (const name of ["link", "parse"]) {
      await page.keyboard.press("c");
      assert.equal(await selectedName(page), name);
    }
    for (const name of ["pack", "watch"]) {
      await follow(page, "#failures", name);
      assert.equal(await selectedName(page), name);
    }
  },
  BOTH_BROWSERS,
);

/** Twelve kernels overlap, so the last four are cut short. All come long after their task. */
function crowdedGpu() {
  const device = Array.from({ length: 12 }, (_, index) => ({
    ...span(0, 300 + index, 342 + index),
    track: 1,
    name: `kernel ${index}`,
  }));
  return recording({
    tracks: [...cpus(1), ["gpu 0", "gpu"]],
    operations: [
      { name: "launch", track: 0, ...at(5, 10) },
      { name: "collect", track: 0, ...at(390, 400) },
    ],
    device,
  });
}

pageTest(
  "a piece that a crowded row cuts short gives its whole duration",
  async (open) => {
    const data = crowdedGpu();
    const operations = Array.from({ length: 12 }, (_, index) => ({
      name: `copy ${index}`,
      track: 0,
      ...at(300 + index, 342 + index),
    }));
    for (const [each, track, text] of [
      [data, 1, "kernel 942.0 ms · launch"],
      [recording({ tracks: [["a → b", "channel"]], operations }), 0, "copy 942.0 ms"],
    ]) {
      const page = await open(assemble(each));
      await page.mouse.move(...(await pointAt(page, track, 347 * MS, 1)));
      assert.equal(await textOf(page, ".tip"), text);
    }
  },
  BOTH_BROWSERS,
);

pageTest(
  "a kernel is outlined, described and zoomed to, by the mouse and by the keys",
  async (open) => {
    const page = await open(assemble(crowdedGpu()));
    await clickAt(page, 1, 347 * MS, 1);
    assert.equal(await selectedName(page), "kernel 9");
    assert.deepEqual(await textsOf(page, ".reasons li"), [
      "It came from launch, which had started 304 ms before.",
      "It ran for 42.0 ms.",
    ]);
    assert.deepEqual([await isOutlined(page, 1, 315), await isOutlined(page, 1, 365)], [true, false]);

    await page.keyboard.press("Escape");
    await doubleClickAt(page, 1, 320 * MS, 2);
    assert.equal(await selectedName(page), "kernel 2");
    assert.equal(await assertInView(page, 302, 344), 126);
    for (const [key, name, from, to] of [
      ["n", "kernel 10", 310, 352],
      ["c", "launch", 5, 10],
      ["ArrowDown", "kernel 0", 300, 342],
      ["ArrowDown", "kernel 1", 301, 343],
    ]) {
      await page.keyboard.press(key);
      assert.equal(await selectedName(page), name);
      await assertInView(page, from, to);
    }
  },
  EVERYWHERE,
);

pageTest(
  "the brackets visit every step of a path through a task that blocks",
  async (open) => {
    const data = recording({
      tracks: cpus(3),
      operations: [
        { name: "drive", track: 0, ...at(0, 50) },
        { name: "first", track: 1, ...at(10, 20) },
        { name: "aside", track: 2, ...at(24, 28) },
        { name: "second", track: 1, ...at(30, 40) },
      ],
      blocked: [
        { ...span(0, 10, 20), cause: 1 },
        { ...span(0, 30, 40), cause: 3 },
      ],
      path: [span(0, 0, 10), span(1, 10, 20), span(0, 20, 30), span(3, 30, 40), span(0, 40, 50)],
    });
    const page = await open(assemble(data));
    async function press(keys) {
      const steps = [];
      for (const key of keys) {
        await page.keyboard.press(key);
        steps.push(await page.evaluate(() => debrief.view.target.step));
      }
      return steps;
    }
    assert.deepEqual(await press("]]]]]][[[[["), [0, 1, 2, 3, 4, 4, 3, 2, 1, 0, 0]);
    // From a click on a later piece of the task, and from off the path.
    for (const [track, ms, key, step] of [
      [0, 25, "]", 3],
      [0, 45, "[", 3],
      [2, 26, "[", 2],
      [2, 26, "]", 3],
    ]) {
      await clickAt(page, track, ms * MS);
      assert.deepEqual(await press(key), [step]);
    }
    assert.equal(await textOf(page, ".step"), "This step of the critical path took 10.0 ms, from 30.0 ms.");
  },
  BOTH_BROWSERS,
);

pageTest(
  "the keys act without the focus, but not in a field",
  async (open) => {
    const operations = Array.from({ length: 25 }, (_, index) => ({
      name: `step ${index}`,
      track: 0,
      ...at(4 * index, 4 * index + 4),
    }));
    const page = await open(assemble(recording({ tracks: cpus(1), operations })));
    await page.keyboard.press("+");
    assert.equal((await viewOf(page)).span, 50 * MS);
    await page.mouse.move(...(await pointAt(page, 0, 50 * MS)));
    await page.mouse.wheel(0, -300);
    await page.waitForFunction(() => debrief.view.span < 50e6);
    await page.keyboard.press("0");
    assert.equal((await viewOf(page)).span, 100 * MS);
    await page.getByLabel("Filter by name").focus();
    await page.keyboard.type("p 20");
    assert.deepEqual(await textsOf(page, "#kinds td .name"), ["step 20"]);
    assert.equal((await viewOf(page)).selected, -1);
  },
  BOTH_BROWSERS,
);

/** A chain that goes down 32 rows, with a short operation after each long one. */
function manyRows() {
  const operations = Array.from({ length: 32 }, (_, row) => ({
    name: `link ${row}${" of a long chain".repeat(row % 3)}`,
    track: row,
    ...at(10 * row, 10 * row + (row % 2 === 0 ? 10 : 0.01)),
    cause: row - 1,
    via: row > 0 ? "precondition" : "outside",
  }));
  return assemble(recording({ tracks: cpus(32), operations }));
}

/** Whether the selection, and the first sentence about it, are what the window shows at their places. */
async function whatIsInSight(page) {
  await drawn(page);
  return page.evaluate(() => {
    const { tracks, view } = debrief;
    const { canvas } = tracks.plot;
    const origin = canvas.getBoundingClientRect();
    const { left, right, middle } = tracks.boxOf(view.target);
    const shows = (node, x, y) => node.contains(document.elementFromPoint(x, y));
    const texts = ["#inspector h3", ".reasons li"].map((selector) => document.querySelector(selector));
    return [
      shows(canvas, origin.left + (left + right) / 2, origin.top + middle),
      ...texts.map((node) =>
        shows(node, node.getBoundingClientRect().left + 20, node.getBoundingClientRect().top + 8),
      ),
    ];
  });
}

pageTest(
  "a selection and its explanation are both in a short window, and Back stays in place",
  async (open) => {
    const page = await open(manyRows(), { height: 400 });
    await clickAt(page, 2, 25 * MS);
    assert.deepEqual(await whatIsInSight(page), [true, true, true]);
    await page.keyboard.press("Escape");
    await page.locator("#kinds tr", { hasText: "link 30" }).getByTitle("Show it in the timeline").click();
    for (const key of "ccc") {
      assert.deepEqual(await whatIsInSight(page), [true, true, true]);
      await page.keyboard.press(key);
    }
    const { x, y } = await page.getByRole("button", { name: "Back" }).boundingBox();
    for (const row of [28, 29, 30]) {
      await page.mouse.click(x + 10, y + 10);
      assert.equal((await viewOf(page)).selected, row);
      assert.deepEqual(await whatIsInSight(page), [true, true, true]);
    }
  },
  EVERYWHERE,
);

pageTest("the view follows the selection in to a short operation, and out to a long one", async (open) => {
  const page = await open(manyRows());
  await clickAt(page, 2, 25 * MS);
  await page.keyboard.press("c");
  assert.ok((await assertInView(page, 10, 10.01)) < 1);
  await page.keyboard.press("c");
  await assertInView(page, 0, 10);
});

pageTest(
  "over more rows than fit, the wheel scrolls both ways, and zooms with Ctrl",
  async (open) => {
    const page = await open(manyRows(), { height: 700 });
    await page.mouse.move(...(await pointAt(page, 31, 100 * MS)));
    const whole = (await viewOf(page)).span;
    await page.mouse.wheel(0, -1000);
    await page.waitForFunction(() => debrief.tracks.node.scrollTop === 0);
    assert.equal((await viewOf(page)).span, whole);
    await page.mouse.move(...(await pointAt(page, 5, 100 * MS)));
    await page.keyboard.down("Control");
    await page.mouse.wheel(0, -100);
    await page.keyboard.up("Control");
    await page.waitForFunction((whole) => debrief.view.span < whole, whole);
  },
  BOTH_BROWSERS,
);

pageTest(
  "an operation's details give its source, tags and time off the CPU, and say if it is unfinished",
  async (open) => {
    const details = { source: "solver.cc:88", tags: "size = 64, i = 11", asleep: 30 * MS, preempted: 2 * MS };
    const operations = [
      { name: "tile", track: 0, ...at(0, 50), ...details },
      { name: "stuck", track: 0, ...at(50, 100), unfinished: "blocked" },
    ];
    const page = await open(assemble(recording({ tracks: cpus(1), operations })));
    await clickAt(page, 0, 25 * MS);
    assert.deepEqual((await textsOf(page, "#inspector dd")).slice(0, 2), [details.source, details.tags]);
    assert.equal(
      (await textsOf(page, ".reasons li")).at(-1),
      "It was off the CPU for 32.0 ms of that: 30.0 ms asleep, as for a lock or I/O, and 2.00 ms while other threads had the cores.",
    );
    assert.deepEqual(await textsOf(page, "#inspector .unfinished"), []);
    await follow(page, "#unfinished", "stuck");
    assert.equal(await textOf(page, "#inspector .unfinished"), "Unfinished: it was blocked when last seen.");
    assert.deepEqual(await textsOf(page, "#inspector dt"), [
      "Created",
      "Ready",
      "Started",
      "Last seen",
      "Kind’s median",
    ]);
  },
);

pageTest(
  "calls of regions nest on the timeline, and their table leads to the longest",
  async (open) => {
    const data = smallRecording();
    const track = data.tracks.push({ name: "main thread", group: "region", is_cpu: false, busy: [] }) - 1;
    data.regions = { name: ["solve", "sweep", "assemble"], place: ["gpu", "gpu", "gpu"], parent: [-1, 0, 1] };
    data.calls = {
      region: [2, 2, 1],
      track: [track, track, track],
      from: [20, 40, 10].map((ms) => ms * MS),
      to: [25, 60, 70].map((ms) => ms * MS),
    };
    const page = await open(assemble(data));
    assert.equal((await coloursAt(page, track, 65 * MS))[1], "region");
    await clickAt(page, track, 50 * MS);
    assert.equal(await selectedName(page), "sweep");
    await clickAt(page, track, 22 * MS, 1);
    assert.equal((await textsOf(page, "#inspector dd"))[0], "solve > sweep > assemble");
    await follow(page, "#regions", "assemble");
    assert.equal(await textOf(page, ".reasons li"), "It ran for 20.0 ms.");
  },
  BOTH_BROWSERS,
);
