// The findings, the headline, the predictions and the tables, on made-up recordings.
import assert from "node:assert/strict";
import { assemble, BOTH_BROWSERS, drawn, EVERYWHERE, pageTest, tableOf, textOf, textsOf } from "./browser.js";
import { MS, recording, smallRecording } from "./recordings.js";

/** The texts in tables that reach outside their card, or that a box around them cuts off. */
async function cutOff(page) {
  await drawn(page);
  return page.evaluate(() =>
    [...document.querySelectorAll("td, td .name")]
      .filter((node) => {
        const [own, card] = [node, node.closest(".card")].map((each) => each.getBoundingClientRect());
        const overflows =
          node.scrollWidth > node.clientWidth + 1 || node.scrollHeight > node.clientHeight + 2;
        return overflows || own.left < card.left || own.right > Math.min(card.right, innerWidth);
      })
      .map((node) => node.textContent),
  );
}

pageTest(
  "no table cuts off a figure or a long name",
  async (open) => {
    for (const prefix of ["", "simulation::solver::Multigrid<double>::", "x".repeat(150)]) {
      const data = smallRecording((name) => prefix + name);
      for (const kind of data.report.kinds)
        Object.assign(kind, {
          count: 1_234_567,
          blocked_ns: 123e6,
          gpu_ns: 456e6,
          off_cpu_ns: 789e6,
          source: `${prefix}a.cc:1`,
        });
      const page = await open(assemble(data));
      assert.deepEqual(await cutOff(page), []);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    }
  },
  EVERYWHERE,
);

pageTest("a table folds when the window narrows, and each figure then has its title", async (open) => {
  const page = await open(assemble(smallRecording()));
  const title = () =>
    page
      .locator("#kinds td")
      .nth(1)
      .evaluate((cell) => getComputedStyle(cell, "::before").content);
  assert.equal(await title(), "none");
  await page.setViewportSize({ width: 640, height: 1000 });
  await page.waitForSelector("#kinds .folded");
  assert.equal(await title(), '"Count"');
  assert.deepEqual(await cutOff(page), []);
});

pageTest("kinds are ranked by running time, so one that is mostly blocked does not lead", async (open) => {
  const data = recording({
    tracks: [["cpu 0", "processor"]],
    operations: [
      { name: "walk", track: 0, start: 0, end: 100 * MS },
      { name: "squeeze", track: 0, start: MS, end: 61 * MS },
    ],
    blocked: [{ operation: 0, from: MS, to: 99 * MS, cause: 1 }],
  });
  const page = await open(assemble(data));
  assert.equal(await textOf(page, "#kinds th[aria-sort=descending]"), "Running");
  assert.deepEqual(
    (await tableOf(page, "kinds")).map((row) => [row.Kind, row.Running, row.Blocked]),
    [
      ["squeeze", "60.0 ms", "0"],
      ["walk", "2.00 ms", "98.0 ms"],
    ],
  );
});

pageTest(
  "numbers have the digits of the text report",
  async (open) => {
    const expected = new Map([
      [300.1, "300.1"],
      [300.25, "300.25"],
      [3.2e-17, "3.2e-17"],
      [1.5e44, "1.5e+44"],
      [-1234567, "-1.23457e+06"],
      [1234567, "1,234,567"],
      [0.0001, "0.0001"],
      [0.00001, "1e-05"],
      [12345.25, "12345.2"],
      [999999.5, "1e+06"],
    ]);
    const samples = [...expected.keys()].map((value) => ({
      name: "x",
      count: 1,
      minimum: value,
      mean: null,
      maximum: value,
    }));
    const sizes = new Map([
      [999, "999 B"],
      [1000, "0.98 KiB"],
      [1152, "1.12 KiB"],
      [2 ** 50, "1.00 PiB"],
    ]);
    const memories = [...sizes.keys()].map((peak_bytes) => ({
      name: "x",
      instances: 1,
      peak_bytes,
      peak_at_ns: 100_500,
    }));
    const page = await open(assemble(recording({ report: { samples, memories } })));
    assert.deepEqual(
      (await tableOf(page, "samples")).map((row) => row.Minimum),
      [...expected.values()],
    );
    const rows = await tableOf(page, "memories");
    assert.deepEqual(
      rows.map((row) => row.Peak),
      [...sizes.values()],
    );
    assert.equal(rows[0]["Peak at"], "100 µs");
  },
  BOTH_BROWSERS,
);

pageTest("the headline and the charts keep CPUs, utility processors and GPUs apart", async (open) => {
  const data = recording({
    tracks: [
      ["cpu 0", "processor"],
      ["utility 0", "processor"],
      ["gpu 0", "gpu"],
    ],
    operations: [{ name: "solve", track: 0, start: 12 * MS, end: 100 * MS }],
    device: [{ operation: 0, track: 2, from: 25 * MS, to: 100 * MS, name: "stencil" }],
    headline: { utilisation: 0.88, device_utilisation: 0.75 },
  });
  const page = await open(assemble(data));
  assert.deepEqual((await textsOf(page, "#figures div")).slice(2, 4), [
    "Utilisation88%of 1 CPU",
    "GPU utilisation75%of 1 GPU",
  ]);
  assert.deepEqual((await textsOf(page, ".reading")).slice(0, 2), ["mean 88%", "mean 75%"]);
});

pageTest(
  "findings open the page, and lead to their kind",
  async (open) => {
    const page = await open(assemble(smallRecording()));
    assert.equal(await page.locator(".card").first().getAttribute("id"), "findings");
    assert.deepEqual(await textsOf(page, "#findings li > *"), [
      "Stragglersolvesolver.cc:88costs 20.0 mspredicted gain 15.0 ms",
      "It ran alone.",
      "Split it.",
      "Healthy",
      "The processors were busy.",
      "Add processors.",
    ]);
    await page.locator("#findings .link").click();
    assert.equal(await textOf(page, "#inspector h3"), "solve");
  },
  BOTH_BROWSERS,
);

pageTest(
  "the page draws run time against processors, and lists gains and assumptions",
  async (open) => {
    const page = await open(assemble(smallRecording()));
    const points = await page.locator(".curve circle").evaluateAll((circles) =>
      circles.map((circle) => {
        const base = circle.parentNode.querySelector(".base").getAttribute("y1");
        return [circle.getAttribute("cx"), base - circle.getAttribute("cy"), circle.matches(".recorded")];
      }),
    );
    const top = points[0][1];
    assert.deepEqual(points, [
      ["6%", top, false],
      ["50%", top / 2, true],
      ["94%", top / 4, false],
    ]);
    assert.deepEqual(await textsOf(page, ".curve title"), [
      "1 CPU: 200 ms",
      "2 CPUs: 100 ms",
      "4 CPUs: 50.0 ms",
    ]);
    assert.deepEqual(await tableOf(page, "gains"), [
      { Kind: "solve", Gain: "25.0 ms", "Of the run": "25.0%" },
    ]);
    assert.deepEqual(await textsOf(page, ".assumptions li"), ["memory keeps up"]);
  },
  BOTH_BROWSERS,
);

pageTest("a run with a span but no path shows what it has", async (open) => {
  const data = smallRecording();
  const parts = ["running", "queued", "outside", "handover", "unknown"];
  for (const part of parts) data.report.critical_path[`${part}_ns`] = null;
  Object.assign(data.report.critical_path, { kinds: [], steps: [] });
  Object.assign(data, { prediction: null, path: { operation: [], from: [], to: [] } });
  const page = await open(assemble(data));
  assert.equal((await textsOf(page, ".empty")).length, 2);
  assert.equal((await tableOf(page, "span-kinds")).length, 1);
  assert.doesNotMatch(await textOf(page, "main"), /NaN|undefined|null|∞/);
});
