// The page against the text report of the same recording, table by table and cell by cell.
import assert from "node:assert/strict";
import { BOTH_BROWSERS, pageTest, tableOf, textsOf } from "./browser.js";
import { COMMAND, report, run, SUBJECT } from "./programs.js";

/**
 * By the first two headings of a table in the text: the page's card, and for each heading the title of the
 * page's column, or how to get the cell from the page's row. A table or a heading that is not here fails.
 */
const TABLES = {
  "unfinished state": [
    "unfinished",
    {
      unfinished: "Kind",
      state: "State",
      on: "On",
      "started at": "Started",
      for: "For",
      source: "Source",
      tags: "Tags",
    },
  ],
  "kind count": [
    "kinds",
    {
      kind: (row) => (row.badge ? `${row.Kind} (${row.badge})` : row.Kind),
      count: "Count",
      running: "Running",
      blocked: "Blocked",
      median: "Median",
      p99: "99%",
      max: "Longest",
      "median waiting": "Median wait",
      "median queued": "Median queue",
      "off CPU": "Off CPU",
      "on GPU": "GPU",
      source: (row) => row.source?.split("/").at(-1),
    },
  ],
  "processor operations": [
    "processors",
    {
      processor: "Processor",
      operations: "Operations",
      busy: "Busy",
      utilisation: "Utilisation",
      "in callbacks": "In callbacks",
      pinned: "Pinned",
    },
  ],
  "from to": [
    "transfers",
    { from: "From", to: "To", transfers: "Count", bytes: "Size", time: "Time", bandwidth: "Rate" },
  ],
  "memory instances": ["memories", { memory: "Memory", instances: "Instances", peak: "Peak", at: "Peak at" }],
  "kind counter": [
    "counters",
    { kind: "Kind", counter: "Counter", total: "Total", "per task": "Per task", unit: "Unit", "": "Notes" },
  ],
  "region groups": [
    "regions",
    {
      region: "Region",
      groups: "Groups",
      calls: "Calls",
      "child calls": "Child calls",
      inclusive: "Inclusive",
      exclusive: "Exclusive",
      "": "Counters",
    },
  ],
  "thread call path": [
    "call-paths",
    {
      thread: "Thread",
      "call path": "Call path",
      calls: "Calls",
      inclusive: "Inclusive",
      exclusive: "Exclusive",
    },
  ],
  "sample count": [
    "samples",
    { sample: "Name", count: "Count", min: "Minimum", mean: "Mean", max: "Maximum" },
  ],
  "messages sent": [
    "messages",
    {
      messages: "Nodes",
      sent: "Sent",
      bytes: "Bytes sent",
      received: "Received",
      "bytes again": "Bytes received",
    },
  ],
  "failed count": ["failures", { failed: "Kind", count: "Count", "first at": "First at", reason: "Reason" }],
  "on the path steps": [
    "path-kinds",
    { "on the path": "Kind", steps: "Steps", running: "Running", queued: "Queued", share: "Share" },
  ],
  "step at": [
    "steps",
    { step: "Step", at: "At", queued: "Queued", running: "Running", on: "On", "reached by": "Reached by" },
  ],
};

const OPTIONS = ["--counters", "perf::PAGE-FAULTS", "--profile", "all"];

/** A table is a paragraph whose first line has columns. */
function tablesOf(text) {
  return text
    .split("\n\n")
    .map((paragraph) =>
      paragraph
        .trim()
        .split("\n")
        .map((line) => line.split(/ {2,}/)),
    )
    .filter(([headings]) => headings.length > 1)
    .map(([headings, ...rows]) => ({
      headings: headings.map((heading, at) =>
        headings.indexOf(heading) < at ? `${heading} again` : heading,
      ),
      rows,
    }));
}

/** The two forms write zero and nothing in several ways, and an empty cell of the text cannot be seen. */
const rowText = (cells) => cells.filter((cell) => !/^(|-|–|0|0 ns|0 B)$/.test(cell ?? "")).join(" | ");

pageTest(
  "the page has every table of the text report, with the same cells",
  async (open, scratch) => {
    run(scratch, COMMAND, "run", "-o", "x.debrief", ...OPTIONS, "--", SUBJECT, "hang");
    const text = run(scratch, COMMAND, "report", "x.debrief", "--all");
    const { json, html } = report(scratch);
    const page = await open(html);
    await page.evaluate(() => {
      for (let more; (more = document.querySelector(".more button"));) more.click();
    });

    const tables = tablesOf(text);
    const keyOf = ({ headings }) => headings.slice(0, 2).join(" ");
    assert.deepEqual(tables.map(keyOf).sort(), Object.keys(TABLES).sort());
    for (const table of tables) {
      const [card, columns] = TABLES[keyOf(table)];
      const cellsOf = (row) =>
        [...table.headings, ...("" in columns ? [""] : [])].map((heading) => {
          const column = columns[heading];
          assert.ok(column, `the page's ${card} has no column for "${heading}"`);
          return typeof column === "string" ? row[column] : column(row);
        });
      const [shown, printed] = [(await tableOf(page, card)).map(cellsOf), table.rows].map((rows) =>
        rows.map(rowText),
      );
      // The page has the longest steps first, and the text has them in order of time.
      if (card === "steps") for (const rows of [shown, printed]) rows.sort();
      assert.deepEqual(shown, printed, card);
    }

    const sentences = await textsOf(page, "#findings bdi:not(.name)");
    assert.equal(sentences.length, 2 * json.findings.length);
    for (const sentence of sentences) assert.ok(text.includes(sentence), sentence);
  },
  BOTH_BROWSERS,
);
