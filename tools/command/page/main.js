// Reads the data and builds the page.

/** @returns {Promise<PageData>} */
function readData() {
  const bytes = Uint8Array.fromBase64(document.getElementById("data")?.textContent ?? "");
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

/** @param {HTMLElement} page */
async function buildPage(page) {
  const model = new Model(await readData());
  const { report } = model;
  const view = new View(model);
  const palette = new Palette(model);
  const timeline = timelineCard(view, palette);
  document.title = `${titleOf(report)} – Debrief report`;
  fill(
    page,
    pageHeader(report),
    warningList(report),
    element("div", "overview", headlineFigures(model), verdictCard(model)),
    timeline.node,
    kindsCard(view, palette),
    detailCards(report),
  );
  // For the tests and the browser's console.
  Object.assign(window, { debrief: { model, view, tracks: timeline.tracks } });
}

{
  const page = /** @type {HTMLElement} */ (document.getElementById("page"));
  buildPage(page)
    .catch((error) => {
      const text = `This report could not be shown. The file may be damaged, or the browser too old. ${error}`;
      fill(page, element("p", { class: "notice failure", role: "alert" }, text));
    })
    .finally(() => page.removeAttribute("aria-busy"));
}
