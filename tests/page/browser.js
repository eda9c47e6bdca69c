// Assembles pages as the command does, and opens them in headless Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { deflateSync } from "node:zlib";
import { chromium } from "playwright-core";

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

let browser;
before(
  async () => {
    browser = await chromium.launch({
      executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
      args: ["--host-resolver-rules=MAP * ~NOTFOUND"],
      // Scroll bars take room, which the layout must allow for.
      ignoreDefaultArgs: ["--hide-scrollbars"],
    });
  },
  { timeout: TIMEOUT_MS },
);
after(() => browser.close());

/** Resolves when what has been asked for so far is drawn. */
export function drawn(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

/**
 * Declares a test, whose body gets `open(html, options)` and a scratch directory. It also fails if a page
 * logs anything, throws or makes a request.
 */
export function pageTest(name, body) {
  test(name, { timeout: TIMEOUT_MS }, async (context) => {
    const scratch = mkdtempSync(join(tmpdir(), "debrief-page-"));
    context.after(async () => {
      for (const each of browser.contexts()) await each.close();
      rmSync(scratch, { recursive: true });
    });
    const problems = [];
    async function open(html, settings = {}) {
      const file = join(scratch, "page.html");
      const url = pathToFileURL(file).href;
      writeFileSync(file, html);
      const page = await browser.newPage({
        viewport: { width: 1400, height: 1000 },
        offline: true,
        ...settings,
      });
      page.setDefaultTimeout(TIMEOUT_MS / 2);
      page.on("request", (request) => request.url() === url || problems.push(`request: ${request.url()}`));
      page.on("console", (message) => problems.push(`console: ${message.text()}`));
      page.on("pageerror", (error) => problems.push(error.stack));
      await page.goto(url);
      await page.waitForSelector("main:not([aria-busy])");
      await drawn(page);
      return page;
    }
    await body(open, scratch);
    assert.deepEqual(problems, []);
  });
}

/** Where a time on a track is in the window. */
export async function pointAt(page, track, time, lane = 0) {
  await drawn(page);
  return page.evaluate(
    ([track, time, lane]) => {
      const { plot, rows } = debrief.tracks;
      const { left, top } = plot.canvas.getBoundingClientRect();
      const y = debrief.tracks.laneTop(rows[track], lane) + rows[track].lanePitch / 2;
      return [left + plot.x(time), top + y];
    },
    [track, time, lane],
  );
}

export async function clickAt(page, track, time, lane = 0) {
  await page.mouse.click(...(await pointAt(page, track, time, lane)));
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
      const names = ["kind-0", "kind-1", "kind-2", "kind-3", "kind-4", "kind-5", "failed", "path"];
      return Array.from({ length: data.length / 4 }, (_, y) => {
        const hex = `#${new Uint8Array(data.buffer, 4 * y, 3).toHex()}`;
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

export function viewOf(page) {
  return page.evaluate(() => {
    const { from, span, selected } = debrief.view;
    return { from, span, selected };
  });
}
