// The page, on made-up recordings whose every figure is known.
import assert from "node:assert/strict";
import {
  assemble,
  BOTH_BROWSERS,
  clickAt,
  coloursAt,
  drawn,
  pageTest,
  pointAt,
  textOf,
  textsOf,
  viewOf,
} from "./browser.js";
import { largeRecording, MS, recording, smallRecording } from "./recordings.js";

const small = assemble(smallRecording());
const [CPU_0, CPU_1, CHANNEL, GPU] = [0, 1, 2, 3];
const [SOLVE, LOAD, DRIVE, TIDY, COPY] = ["kind-0", "kind-1", "kind-2", "kind-3", "kind-4"];

// Between the outline of a selection and the text of a label.
const colourAt = async (page, track, ms) => (await coloursAt(page, track, ms * MS))[4];
const underlineAt = async (page, track, ms) => (await coloursAt(page, track, ms * MS)).at(-1);
const selectedName = (page) => textOf(page, "#inspector h3");

function assertNear(actual, expected, tolerance) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not within ${tolerance} of ${expected}`);
}

async function assertView(page, fromMs, spanMs) {
  await drawn(page);
  const { from, span } = await viewOf(page);
  assertNear(from / MS, fromMs, 0.2);
  assertNear(span / MS, spanMs, 0.2);
}

pageTest(
  "operations are drawn where and when they ran, in the colour of their kind",
  async (open) => {
    const page = await open(small);
    assert.deepEqual(await textsOf(page, ".labels > *"), [
      "Processors",
      "cpu 0",
      "cpu 1",
      "Channels",
      "system 0 → gpu 0",
      "GPUs",
      "gpu 0",
    ]);
    const expected = [
      [CPU_0, { 4.7: "none", 5.3: LOAD, 29.6: LOAD, 30.4: TIDY, 49.6: TIDY, 50.3: SOLVE, 99.8: SOLVE }],
      // A blocked task leaves its processor free.
      [CPU_1, { 19.6: DRIVE, 20.3: "none", 29.6: "none", 30.4: DRIVE, 65: "failed" }],
      [GPU, { 54.7: "none", 55.3: SOLVE, 89.6: SOLVE, 90.3: "none" }],
    ];
    for (const [track, colours] of expected)
      for (const [ms, colour] of Object.entries(colours))
        assert.equal(await colourAt(page, track, ms), colour, `track ${track} at ${ms} ms`);

    // Transfers that overlap get a lane each.
    const lanes = async (ms) =>
      (await coloursAt(page, CHANNEL, ms * MS)).filter((_, y) => y % 27 === 1).slice(0, 2);
    assert.deepEqual(await lanes(13), [COPY, "none"]);
    assert.deepEqual(await lanes(17), [COPY, COPY]);
    assert.deepEqual(await lanes(21), ["none", COPY]);
  },
  BOTH_BROWSERS,
);

pageTest("the timeline follows a change to the dark theme", async (open, _, context) => {
  const page = await open(small);
  context.after(() => page.emulateMedia({ colorScheme: "light" }));
  await page.emulateMedia({ colorScheme: "dark" });
  await page.waitForFunction(() => matchMedia("(prefers-color-scheme: dark)").matches);
  assert.equal(await colourAt(page, CPU_0, 75), SOLVE);
});

pageTest(
  "operations narrower than a pixel are stacked by time, and a failure stays visible",
  async (open) => {
    const operations = Array.from({ length: 20_000 }, (_, index) => {
      const start = 100 * index;
      return index % 2 === 0
        ? { name: "long", track: 0, start, end: start + 100 }
        : { name: "short", track: 0, start, end: start + 50, failure: index === 15_001 && "no luck" };
    });
    const page = await open(assemble(recording({ tracks: [["cpu 0", "processor"]], operations })));
    const column = await coloursAt(page, 0, 0.55 * MS);
    const height = (colour) => column.filter((each) => each === colour).length;
    assertNear(height("kind-0"), 26 / 2, 1);
    assertNear(height("kind-1"), 26 / 4, 1);
    assert.equal(height("failed"), 0);
    assert.ok((await coloursAt(page, 0, operations[15_001].start + 25)).includes("failed"));
  },
);

pageTest("the charts give utilisation, queueing and memory, in view and under the pointer", async (open) => {
  const page = await open(small);
  assert.deepEqual(await textsOf(page, ".chart .name"), [
    "Utilisation",
    "GPU utilisation",
    "Queued",
    "system 0",
  ]);
  assert.deepEqual(await textsOf(page, ".reading"), ["mean 64%", "mean 35%", "mean 0.25", "peak 3.00 MiB"]);
  await page.mouse.move(...(await pointAt(page, CPU_0, 15 * MS)));
  assert.deepEqual(await textsOf(page, ".reading"), ["100%", "0%", "1", "1.00 KiB"]);
  await page.mouse.move(...(await pointAt(page, CPU_0, 80 * MS)));
  assert.deepEqual(await textsOf(page, ".reading"), ["50%", "100%", "0", "2.00 KiB"]);

  const filled = (ms) =>
    page
      .locator(".chart canvas")
      .first()
      .evaluate((canvas, ms) => {
        const copy = new OffscreenCanvas(1, canvas.height).getContext("2d");
        copy.drawImage(canvas, -Math.floor((canvas.width * ms) / 100), 0);
        return copy.getImageData(0, 0, 1, canvas.height).data.filter((value, at) => at % 4 === 3 && value > 0)
          .length;
      }, ms);
  const idle = await filled(2);
  assert.equal(idle, 1);
  assertNear(((await filled(85)) - idle) / ((await filled(15)) - idle), 0.5, 0.03);
});

pageTest("the mouse and the keys zoom and pan, within the recording", async (open) => {
  const page = await open(small);
  await page.getByRole("button", { name: "Zoom in" }).click();
  await assertView(page, 25, 50);
  for (const [key, from, span] of [
    ["+", 37.5, 25],
    ["ArrowRight", 41.25, 25],
    ["-", 28.75, 50],
    ["ArrowLeft", 21.25, 50],
    ["0", 0, 100],
    ["-", 0, 100],
    ["ArrowRight", 0, 100],
  ]) {
    await page.keyboard.press(key);
    await assertView(page, from, span);
  }

  const [x, y] = await pointAt(page, CPU_0, 80 * MS);
  await page.mouse.move(x, y);
  await page.mouse.wheel(0, -300);
  await page.waitForFunction(() => debrief.view.span < 50e6);
  assertNear((await pointAt(page, CPU_0, 80 * MS))[0], x, 2);
  await page.mouse.down();
  await page.mouse.move(x + 100, y);
  await page.mouse.up();
  assertNear((await pointAt(page, CPU_0, 80 * MS))[0], x + 100, 2);
  assert.equal((await viewOf(page)).selected, -1);

  await page.getByRole("button", { name: "Show all" }).click();
  await page.mouse.dblclick(...(await pointAt(page, CPU_1, 65 * MS)));
  await assertView(page, 50, 30);
  assert.equal(await colourAt(page, CPU_1, 59.8), "none");
  assert.equal(await colourAt(page, CPU_1, 60.2), "failed");
});

pageTest("a click says why an operation started when it did, and links to the cause", async (open) => {
  const page = await open(small);
  const reasons = () => textsOf(page, ".reasons li");
  await clickAt(page, CPU_0, 75 * MS);
  assert.deepEqual(await reasons(), [
    "It was launched at 11.0 ms, and waited 34.0 ms for its inputs, of which drive came last, through a merged event.",
    "It was then queued for 5.00 ms on cpu 0, behind tidy.",
    "It ran for 50.0 ms, and gave gpu 0 35.0 ms of work: stencil.",
  ]);
  await page.locator(".reasons").getByRole("button", { name: "drive" }).click();
  assert.deepEqual(await reasons(), [
    "It was launched at 10.0 ms by load, and was ready at once.",
    "It started on cpu 1 without queueing.",
    "It ran for 23.0 ms.",
    "It was blocked 2 times, for 12.0 ms in all, and longest (10.0 ms) on load.",
  ]);
  await page.getByRole("button", { name: "Back" }).click();
  assert.equal(await selectedName(page), "solve");

  await clickAt(page, CPU_1, 65 * MS);
  assert.equal(await textOf(page, "#inspector .failure"), "Failed: too large");
  assert.equal(
    (await reasons())[0],
    "It was launched at 60.0 ms. The recording does not say what it depended on.",
  );
  await clickAt(page, GPU, 75 * MS);
  assert.equal(await selectedName(page), "stencil");
  await clickAt(page, CHANNEL, 17 * MS, 1);
  assert.equal((await viewOf(page)).selected, 3);
  await clickAt(page, CPU_1, 90 * MS);
  assert.deepEqual(await reasons(), []);
});

pageTest("an operation that a callback launched names the one that the callback heard of", async (open) => {
  const operations = [
    { name: "probe", track: 0, start: 0, end: 10 * MS },
    { name: "refine", track: 0, start: 20 * MS, end: 30 * MS, cause: 0, via: "callback" },
  ];
  const page = await open(assemble(recording({ tracks: [["cpu 0", "processor"]], operations })));
  await clickAt(page, CPU_0, 25 * MS);
  assert.equal(
    (await textsOf(page, ".reasons li"))[0],
    "It was launched at 20.0 ms by a callback for probe, and was ready at once.",
  );
});

pageTest("an operation that a recorded callback launched names that call", async (open) => {
  const operations = [
    { name: "note", type: "callback", track: 0, start: 0, end: 10 * MS },
    { name: "refine", track: 0, start: 20 * MS, end: 30 * MS, cause: 0, via: "callback" },
  ];
  const page = await open(assemble(recording({ tracks: [["cpu 0", "processor"]], operations })));
  await clickAt(page, CPU_0, 25 * MS);
  assert.equal(
    (await textsOf(page, ".reasons li"))[0],
    "It was launched at 20.0 ms by the callback note, and was ready at once.",
  );
});

pageTest("a task that took several turns counts once among those ahead", async (open) => {
  const operations = [
    { name: "poll", track: 0, start: 0, end: 50 * MS },
    { name: "late", track: 0, start: 50 * MS, end: 100 * MS, queued: 50 * MS },
  ];
  const blocked = [10, 30].map((ms) => ({ operation: 0, from: ms * MS, to: (ms + 1) * MS, cause: -1 }));
  const page = await open(assemble(recording({ tracks: [["cpu 0", "processor"]], operations, blocked })));
  await clickAt(page, CPU_0, 75 * MS);
  assert.equal(
    (await textsOf(page, ".reasons li"))[1],
    "It was then queued for 50.0 ms on cpu 0, behind poll.",
  );
});

pageTest(
  "the path does not run through the task that kept a resumed one from its processor",
  async (open) => {
    const operations = [
      { name: "waiter", track: 0, start: 0, end: 100 * MS },
      { name: "input", track: 1, start: 0, end: 20 * MS },
      { name: "hog", track: 0, start: 10 * MS, end: 90 * MS },
    ];
    const page = await open(
      assemble(
        recording({
          tracks: [
            ["cpu 0", "processor"],
            ["cpu 1", "processor"],
          ],
          operations,
          blocked: [{ operation: 0, from: 10 * MS, to: 90 * MS, cause: 1 }],
          path: [
            { operation: 1, from: 0, to: 20 * MS },
            { operation: 0, from: 20 * MS, to: 100 * MS },
          ],
        }),
      ),
    );
    assert.equal(await underlineAt(page, CPU_0, 50), "none");
    assert.equal(await underlineAt(page, CPU_0, 95), "path");
  },
);

pageTest("in a window, an operation says if its times are cut", async (open) => {
  const operations = [0, 40, 80].map((ms) => ({
    name: "step",
    track: 0,
    start: ms * MS,
    end: (ms + 20) * MS,
  }));
  const page = await open(
    assemble(recording({ tracks: [["cpu 0", "processor"]], operations, report: { window: {} } })),
  );
  for (const [ms, notices] of [
    [10, 1],
    [50, 0],
    [90, 1],
  ]) {
    await clickAt(page, CPU_0, ms * MS);
    assert.equal((await textsOf(page, "#inspector .cut")).length, notices, `at ${ms} ms`);
  }
});

pageTest("a run without CPU processors has no curve of run times", async (open) => {
  const operations = [{ name: "read", track: 0, start: 0, end: 10 * MS }];
  const prediction = { recorded_cpus: 0, scaling: [], gains: [], assumptions: [] };
  const page = await open(assemble(recording({ tracks: [["io 0", "processor"]], operations, prediction })));
  assert.match(await textOf(page, "#scaling"), /This run had no CPU processors/);
});

pageTest("the keys move the selection along a row, between rows and to the cause", async (open) => {
  const page = await open(small);
  await clickAt(page, CPU_0, 15 * MS);
  for (const [key, name] of [
    ["n", "tidy"],
    ["n", "solve"],
    ["n", "solve"],
    ["c", "drive"],
    ["b", "solve"],
    ["p", "tidy"],
    ["ArrowDown", "drive"],
    ["ArrowUp", "tidy"],
    ["p", "load"],
  ]) {
    await page.keyboard.press(key);
    assert.equal(await selectedName(page), name, key);
  }
  await page.keyboard.press("f");
  await assertView(page, 0, 75);
  await page.keyboard.press("Escape");
  assert.equal((await viewOf(page)).selected, -1);
});

pageTest("the critical path is underlined, can be singled out and can be walked", async (open) => {
  const page = await open(small);
  assert.deepEqual(await textsOf(page, "#verdict li"), [
    "Running 90.0 ms 90%",
    "Queued 5.00 ms 5%",
    "Outside tasks 5.00 ms 5%",
  ]);
  assert.equal(await underlineAt(page, CPU_0, 15), "path");
  assert.equal(await underlineAt(page, CPU_1, 15), "none");
  assert.equal(await underlineAt(page, CPU_0, 42), "none");
  assert.equal(await underlineAt(page, CPU_1, 42), "path");

  await page.getByRole("button", { name: "Critical path" }).click();
  assert.equal(await colourAt(page, CPU_0, 15), LOAD);
  assert.equal(await colourAt(page, CPU_0, 42), "other");
  await page.keyboard.press("Escape");
  assert.equal(await colourAt(page, CPU_0, 42), TIDY);

  for (const [key, name] of [
    ["]", "load"],
    ["]", "drive"],
    ["]", "solve"],
    ["[", "drive"],
  ]) {
    await page.keyboard.press(key);
    assert.equal(await selectedName(page), name);
  }
  assert.equal(await textOf(page, "#inspector .badge"), "critical path");
  await clickAt(page, CPU_0, 42 * MS);
  assert.deepEqual(await textsOf(page, "#inspector .badge"), []);
});

pageTest("the critical path follows a task on to its GPU, which is no processor", async (open) => {
  const data = recording({
    tracks: [
      ["cpu 0", "processor"],
      ["gpu 0", "gpu"],
    ],
    operations: [
      { name: "launch", track: 0, start: 0, end: 10 * MS },
      { name: "collect", track: 0, start: 90 * MS, end: 100 * MS, cause: 0, via: "precondition" },
    ],
    device: [{ operation: 0, track: 1, from: 10 * MS, to: 90 * MS, name: "stencil" }],
    path: [
      { operation: 0, from: 0, to: 90 * MS },
      { operation: 1, from: 90 * MS, to: 100 * MS },
    ],
  });
  data.report.processors.push({ name: "gpu 0", operations: 1, busy_ns: 80 * MS, utilisation: 0.8 });
  const page = await open(assemble(data));
  const underlines = async (ms) => [await underlineAt(page, 0, ms), await underlineAt(page, 1, ms)];
  assert.deepEqual(await underlines(5), ["path", "none"]);
  assert.deepEqual(await underlines(55), ["none", "path"]);
  assert.ok((await textsOf(page, "#figures div")).includes("Utilisation20%of 1 CPU"));
});

pageTest("a host's lanes show their placements, and why there is no critical path", async (open) => {
  const data = recording({
    tracks: [
      ["worker", "processor"],
      ["queue", "gpu"],
    ],
    operations: [
      { name: "launch", track: 0, start: 0, end: 20 * MS, placement: 0 },
      { name: "kernel", track: 1, start: 10 * MS, end: 100 * MS },
    ],
    placements: ["worker"],
    headline: { no_path: "the dependencies between the operations are not all known" },
  });
  data.report.processors[0].pinned = 1;
  const page = await open(assemble(data));
  assert.match(await textOf(page, "#verdict .empty"), /no critical path: the dependencies/);
  assert.deepEqual(await textsOf(page, "#processors td:last-child"), ["1"]);
  await clickAt(page, 0, 10 * MS);
  assert.deepEqual(await textsOf(page, ".placement"), ["Allowed to run on worker"]);
  await clickAt(page, 1, 50 * MS);
  assert.equal(await textOf(page, "#inspector h3"), "kernel");
  assert.deepEqual(await textsOf(page, ".placement"), []);
});

pageTest("the kinds sort by a column, with what is unknown last", async (open) => {
  const data = smallRecording();
  data.report.kinds[2].median_ns = null;
  const page = await open(assemble(data));
  const names = async () => (await textsOf(page, "#kinds td .name")).join(" ");
  assert.equal(await names(), "solve load drive tidy copy check");
  for (const [column, direction, order] of [
    ["Running", "ascending", "check copy tidy drive load solve"],
    ["Kind", "ascending", "check copy drive load solve tidy"],
    ["Median", "descending", "solve load tidy check copy drive"],
    ["Median", "ascending", "copy check tidy load solve drive"],
  ]) {
    await page.locator("#kinds th").getByRole("button", { name: column, exact: true }).click();
    assert.equal(await names(), order);
    assert.equal(await textOf(page, `#kinds th[aria-sort=${direction}]`), column);
  }
  await page.locator("#kinds").getByTitle("Show it in the timeline").first().click();
  assert.equal((await viewOf(page)).selected, 2);
});

pageTest("a long table of kinds shows its first rows, and can be filtered", async (open) => {
  const operations = Array.from({ length: 150 }, (_, index) => ({
    name: `step ${index}`,
    track: 0,
    start: 1000 * index,
    end: 1001 * index + 1,
  }));
  const page = await open(assemble(recording({ tracks: [["cpu 0", "processor"]], operations })));
  const names = () => textsOf(page, "#kinds td .name");
  assert.equal((await names()).length, 20);
  await page.locator("#kinds").getByRole("button", { name: "Show more" }).click();
  assert.equal((await names()).length, 120);
  await page.getByLabel("Filter by name").fill("25");
  assert.deepEqual(await names(), ["step 125", "step 25"]);
});

pageTest("histograms share a logarithmic scale, and their bars follow the counts", async (open) => {
  const data = smallRecording();
  data.report.kinds[0].histogram = [
    { from_ns: 1e4, to_ns: 1e5, count: 40 },
    { from_ns: 1e6, to_ns: 1e7, count: 10 },
  ];
  const page = await open(assemble(data));
  assert.deepEqual(await textsOf(page, ".decades span"), ["10 µs", "100 µs", "1 ms", "10 ms"]);
  const bars = (row) =>
    page
      .locator(".histogram")
      .nth(row)
      .evaluate((node) => {
        const whole = node.getBoundingClientRect();
        return [...node.children].map((bar) => {
          const { left, right } = bar.getBoundingClientRect();
          const [from, to] = [left, right].map((x) => Math.round((100 * (x - whole.left)) / whole.width));
          return [from, to, bar.style.getPropertyValue("--height"), bar.title.replaceAll("\u00a0", " ")];
        });
      });
  assert.deepEqual(await bars(0), [
    [0, 25, "100%", "10.0 µs to 100 µs: 40"],
    [50, 75, "25%", "1.00 ms to 10.0 ms: 10"],
  ]);
  assert.deepEqual(await bars(5), [[75, 77, "100%", "9.98 ms to 11.9 ms: 1"]]);
});

pageTest("names stay text, and do not widen a narrow page", async (open) => {
  const name = (text) =>
    `=1+1,"a" 'b'\n</script><img src=x onerror=alert(1)>&amp;<!--\ufffd\u202e@DATA@ ${text}`;
  const data = smallRecording(name);
  Object.assign(data.report, { file: name("file"), warnings: [name("warning")] });
  Object.assign(data.report.processes[0], { host: name("host"), command: ["<i>solver", name("argument")] });
  const page = await open(assemble(data), { width: 420, height: 2000 });
  await clickAt(page, CPU_0, 75 * MS);

  assert.equal(await page.title(), "<i>solver – Debrief report");
  const places = {
    ".notes .name": "host",
    "h1 .name": "argument",
    ".legend .name": "tidy",
    ".labels .name": "cpu 1",
    ".chart .name": "system 0",
    "#inspector h3": "solve",
    ".reasons .name": "stencil",
    "#inspector dd": "i = 11",
    "#findings .name": "solver.cc:88",
    ".advice": "Split it.",
    ".assumptions li": "memory keeps up",
    "#gains .name": "solve",
    "#call-paths .name": "assemble",
    "#kinds .name": "copy",
    "#failures bdi": "too large",
    "#counters .name": "PAPI_TOT_INS",
    "#samples .name": "residual",
    "#transfers .name": "gpu 0",
  };
  for (const [selector, text] of Object.entries(places))
    assert.ok((await textsOf(page, selector)).includes(name(text)), selector);
  assert.ok((await textsOf(page, "#regions .name")).includes(`${name("assemble")} (gpu)`));
  assert.equal(await textOf(page, "#warnings"), `Warning: ${name("warning")}`);
  await page.mouse.move(...(await pointAt(page, CPU_0, 15 * MS)));
  assert.equal(await textOf(page, ".tip .name"), name("load"));
  assert.equal(await page.locator("main :is(img, script, i)").count(), 0);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
});

pageTest("an aggregated page says so, and shows how busy the rows were", async (open) => {
  const data = smallRecording();
  const exact = await open(assemble(data));
  assert.deepEqual(await textsOf(exact, ".aggregated"), []);

  data.omitted = 2_000_000;
  data.tracks[CPU_1].busy.fill(128, 400);
  data.queued.fill(42, 400);
  const page = await open(assemble(data));
  assert.match(await textOf(page, ".aggregated"), /aggregated\. Of 2,000,007 operations it draws 7:/);
  const band = async (ms) =>
    (await coloursAt(page, CPU_1, ms * MS)).filter((colour) => colour !== "none").length;
  assert.equal(await band(55), 0);
  assertNear(await band(85), 26 / 2, 1);
  assert.equal(await colourAt(page, CPU_1, 15), DRIVE);
  await page.mouse.move(...(await pointAt(page, CPU_0, 85 * MS)));
  assert.deepEqual(await textsOf(page, ".reading"), ["75%", "0%", "42", "2.00 KiB"]);
});

pageTest("an empty recording and a damaged page say what they are", async (open) => {
  const empty = await open(assemble(recording({ report: { complete: false } })));
  assert.deepEqual(await textsOf(empty, ".empty"), [
    "There is no critical path: no task or transfer has run.",
    "No task or transfer started during this recording.",
    "No operations were recorded.",
  ]);
  assert.equal(await textOf(empty, "#warnings"), "Warning: The recording is incomplete.");
  assert.doesNotMatch(await textOf(empty, "main"), /NaN|undefined|null|∞/);

  const damaged = await open(small.replace(/(type="text\/plain">.{400}).{400}/, "$1"));
  assert.match(await textOf(damaged, "[role=alert]"), /^This report could not be shown/);
});

pageTest("with 1,000,000 operations, the work of a frame follows the pixels", async (open) => {
  const data = largeRecording(1_000_000, 4);
  const page = await open(assemble(data));
  assert.deepEqual(await textsOf(page, ".aggregated"), []);

  // Counts every read of the arrays that have an entry for each operation.
  const columns = await page.evaluate(() => {
    window.reads = 0;
    function watch(owner) {
      for (const [name, value] of Object.entries(owner)) {
        if (!(value?.length > 10_000)) continue;
        const get = (array, key) => {
          window.reads++;
          return array[key];
        };
        owner[name] = new Proxy(value, { get });
      }
    }
    const { model, tracks } = debrief;
    const lanes = [model.pathLane, ...model.tracks.flatMap((track) => [...track.lanes, track.critical])];
    [model, model.path, ...lanes].forEach(watch);
    // The charts keep their steps to themselves, so those are watched from their next use.
    const { mean } = Steps.prototype;
    const charts = new Set();
    Steps.prototype.mean = function (...range) {
      if (!charts.has(this)) watch(this);
      charts.add(this);
      return mean.apply(this, range);
    };
    return tracks.plot.width * (lanes.length + 2);
  });
  // One pass over the operations would exceed this.
  const most = 100 * columns;
  assert.ok(most < 1_000_000);
  for (const key of ["0", ..."+".repeat(12), "ArrowRight", "n", "c"]) {
    await page.evaluate(() => (window.reads = 0));
    await page.keyboard.press(key);
    await drawn(page);
    const reads = await page.evaluate(() => window.reads);
    assert.ok(reads > 0 && reads < most, `${key}: ${reads} reads for ${columns} columns`);
  }

  const row = 765_432;
  const { start, length, track } = data.operations;
  const middle = start.slice(0, row + 1).reduce((sum, step) => sum + step) + length[row] / 2;
  await page.evaluate((middle) => debrief.view.show(middle, 0.5, 200_000), middle);
  await clickAt(page, track[row], middle);
  assert.equal((await viewOf(page)).selected, row);
});
