// Assembles pages as the command does, and opens them in headless Chromium and Firefox.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { deflateSync } from "node:zlib";
import playwright from "playwright-core";

const TIMEOUT_MS = 120_000;

function source(name) {
  return readFileSync(new URL(`../../tools/command/page/${name}`, import.meta.url), "utf8");
}

const scriptNames = [...source("meson.build").matchAll(/'(.+\.js)'/g)].map((match) => match[1]);

export function assemble(data) {
  const parts = {
    STYLE: source("page.css"),
    SCRIPT: scriptNames.map(source).join(""),
    DATA: deflateSync(JSON.stringify(data), { level: 1 }).toString("base64"),
  };
  return source("page.html").replace(/@(STYLE|SCRIPT|DATA)@/g, (_, name) => parts[name]);
}

/** Where a test runs. The first is the default, since the others take longer. */
const WIDE_CHROMIUM = [["chromium", 1400]];
export const BOTH_BROWSERS = [...WIDE_CHROMIUM, ["firefox-esr", 800]];
export const EVERYWHERE = ["chromium", "firefox-esr"].flatMap((name) =>
  [640, 800, 1400].map((width) => [name, width]),
);

const LAUNCHERS = {
  chromium: (executablePath) =>
    playwright.chromium.launch({
      executablePath,
      args: ["--host-resolver-rules=MAP * ~NOTFOUND"],
      // Scroll bars take room, which the layout must allow for.
      ignoreDefaultArgs: ["--hide-scrollbars"],
    }),
  // `playwright.firefox` needs a patched build. This drives an ordinary one, by WebDriver BiDi.
  "firefox-esr": (executablePath) =>
    playwright._bidiFirefox.launch({
      executablePath,
      firefoxUserPrefs: { "network.dns.disabled": true, "general.smoothScroll": false },
    }),
};
const PATHS = Object.fromEntries(
  Object.keys(LAUNCHERS).map((name) => [
    name,
    spawnSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).stdout.trim(),
  ]),
);

/** Runs in the page. Takes away what Firefox 115 lacks and the page might be tempted by; tsc rules out the rest. */
function removeNewerApis() {
  delete Uint8Array.fromBase64;
  delete Object.groupBy;
  delete Element.prototype.checkVisibility;
}

/** Starting a browser or a tab takes longer than most tests, so they share one tab of each browser. */
const tabs = new Map();

async function openTab(name) {
  const browser = await LAUNCHERS[name](PATHS[name]);
  const tab = { browser, page: await browser.newPage(), problems: [] };
  const { page, problems } = tab;
  page.setDefaultTimeout(TIMEOUT_MS / 2);
  page.on(
    "request",
    (request) =>
      request.url() === tab.url || request.url() === "data:," || problems.push(`request: ${request.url()}`),
  );
  page.on("console", (message) => problems.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => problems.push(error.stack));
  await page.addInitScript(removeNewerApis);
  return tab;
}

after(async () => {
  for (const tab of tabs.values()) await (await tab).browser.close();
});

/** Resolves when what has been asked for so far is drawn. */
export function drawn(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

async function runIn(browser, width, body, context) {
  if (!tabs.has(browser)) tabs.set(browser, openTab(browser));
  const tab = await tabs.get(browser);
  const { page, problems } = tab;
  const scratch = mkdtempSync(join(tmpdir(), "debrief-page-"));
  context.after(() => rmSync(scratch, { recursive: true }));
  let opened = 0;
  async function open(html, size = {}) {
    const file = join(scratch, `page-${opened++}.html`);
    writeFileSync(file, html);
    tab.url = pathToFileURL(file).href;
    await page.setViewportSize({ width, height: 1000, ...size });
    await page.goto(tab.url);
    await page.waitForSelector("main:not([aria-busy])");
    await drawn(page);
    return page;
  }
  problems.length = 0;
  await body(open, scratch, context);
  assert.deepEqual(problems, []);
}

/**
 * Declares a test for each browser and width. Its body gets `open(html, size)`, which replaces the page
 * before, a scratch directory and Node's context. It also fails if a page logs anything, throws or makes a request.
 */
export function pageTest(name, body, places = WIDE_CHROMIUM) {
  for (const [browser, width] of places) {
    const skip = !PATHS[browser] && `the page's tests need ${browser}`;
    test(`${name} (${browser}, ${width} px)`, { timeout: TIMEOUT_MS, skip }, (context) =>
      runIn(browser, width, body, context),
    );
  }
}

/** Scrolls a time on a track into the window, and says where it is. */
export async function pointAt(page, track, time, lane = 0) {
  await drawn(page);
  const point = await page.evaluate(
    ([track, time, lane]) => {
      const { tracks } = debrief;
      const { plot, rows, node } = tracks;
      const middle = () => tracks.laneTop(rows[track], lane) + rows[track].lanePitch / 2;
      if (middle() < 0 || middle() > node.clientHeight) node.scrollTop += middle() - node.clientHeight / 2;
      const point = () => {
        const { left, top } = plot.canvas.getBoundingClientRect();
        return [left + plot.x(time), top + middle()];
      };
      if (document.elementFromPoint(...point()) !== plot.canvas) scrollBy(0, point()[1] - innerHeight / 3);
      return point();
    },
    [track, time, lane],
  );
  await drawn(page);
  return point;
}

export async function clickAt(page, track, time, lane = 0) {
  await page.mouse.click(...(await pointAt(page, track, time, lane)));
}

export async function doubleClickAt(page, track, time, lane = 0) {
  const point = await pointAt(page, track, time, lane);
  if (await page.evaluate(() => !navigator.userAgent.includes("Firefox")))
    return page.mouse.dblclick(...point);
  // Firefox counts every click that Playwright sends as a first one.
  await page.mouse.click(...point);
  await page.evaluate((point) => {
    document.elementFromPoint(...point).dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 2 }));
  }, point);
}

/** The colours of a track at a time, from its first lane down to its underline, by their CSS variables. */
export async function coloursAt(page, track, time) {
  await drawn(page);
  return page.evaluate(
    ([track, time]) => {
      const { plot, rows, palette } = debrief.tracks;
      // Chromium warns of repeated reads from the page's own canvas.
      const copy = new OffscreenCanvas(1, rows[track].height - 4).getContext("2d");
      copy.drawImage(plot.canvas, -Math.floor(plot.x(time)), -debrief.tracks.laneTop(rows[track], 0));
      const { data } = copy.getImageData(0, 0, 1, copy.canvas.height);
      const names = [
        "kind-0",
        "kind-1",
        "kind-2",
        "kind-3",
        "kind-4",
        "kind-5",
        "failed",
        "path",
        "region",
        "selection",
      ];
      return Array.from({ length: data.length / 4 }, (_, y) => {
        const bytes = Array.from(data.subarray(4 * y, 4 * y + 3), (byte) =>
          byte.toString(16).padStart(2, "0"),
        );
        const hex = `#${bytes.join("")}`;
        if (data[4 * y + 3] === 0 || hex === palette.theme.css("grid")) return "none";
        return names.find((name) => palette.theme.css(name) === hex) ?? "other";
      });
    },
    [track, time],
  );
}

/** The text of each element that matches, with ordinary spaces. */
export async function textsOf(page, selector) {
  await drawn(page);
  return (await page.locator(selector).allTextContents()).map((text) => text.replaceAll("\u00a0", " "));
}

export async function textOf(page, selector) {
  const texts = await textsOf(page, selector);
  assert.equal(texts.length, 1, selector);
  return texts[0];
}

/** The rows that a card's table shows, each with its cells by their titles. A cell's source and badge are apart. */
export function tableOf(page, id) {
  return page.evaluate((id) => {
    const plain = (node) => node.textContent.replaceAll("\u00a0", " ");
    function entriesOf(cell) {
      const copy = cell.cloneNode(true);
      const extras = [...copy.querySelectorAll(".source, .badge")];
      for (const extra of extras) extra.remove();
      return [[cell.dataset.title, plain(copy)], ...extras.map((extra) => [extra.className, plain(extra)])];
    }
    return [...document.querySelectorAll(`#${id} tbody tr`)].map((row) =>
      Object.fromEntries([...row.cells].flatMap(entriesOf)),
    );
  }, id);
}

export function viewOf(page) {
  return page.evaluate(() => {
    const { from, span, target } = debrief.view;
    return { from, span, selected: target?.row ?? -1 };
  });
}
