// Reads the data and builds the page.

/** @returns {Promise<PageData>} */
function readData() {
  const text = atob(document.getElementById("data")?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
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
    findingsCard(view, palette),
    element("div", "overview", headlineFigures(model), verdictCard(model)),
    timeline.node,
    kindsCard(view, palette),
    predictionCards(view, palette),
    detailCards(view),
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
