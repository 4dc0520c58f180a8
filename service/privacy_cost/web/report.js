// The service's report of the audit on show: to download, and to print in the page's place.

import { postForPage } from "./api.js";
import { byId, element } from "./dom.js";
import { problemText } from "./wording.js";

// Printing can't wait for the service, so the report is fetched once the typing has stopped.
const QUIET_MS = 1500;

let offered = null;

async function fetched(report) {
  report.html ??= await postForPage("v1/report", { audit: report.request }, report.signal);
  return report.html;
}

export function offerReport(request, signal) {
  const report = (offered = { request, signal });
  byId("report-note").textContent = "";
  // On a failure the page prints itself, and the button gives the cause.
  setTimeout(() => signal.aborted || fetched(report).catch(() => {}), QUIET_MS);
}

byId("download-report").addEventListener("click", async () => {
  try {
    offered.signal.throwIfAborted();
    const href = URL.createObjectURL(new Blob([await fetched(offered)], { type: "text/html" }));
    element("a", { href, download: "fairness-report.html" }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    byId("report-note").textContent = offered.signal.aborted ? "The form has changed. Wait for the new answer." : problemText(error);
  }
});

function swapPage(forReport) {
  document.styleSheets[0].disabled = forReport;
  document.querySelectorAll("body > header, body > main").forEach((node) => (node.hidden = forReport));
}

addEventListener("beforeprint", () => {
  if (!offered?.html || offered.signal.aborted) return;
  // The page's security policy forbids a <style>, and allows a constructed sheet.
  const [, rules, body] = offered.html.match(/<style>(.*?)<\/style>.*?<body>(.*)<\/body>/s);
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(rules);
  document.adoptedStyleSheets = [sheet];
  document.body.append(element("div", { id: "printed" }, ...new DOMParser().parseFromString(body, "text/html").body.childNodes));
  swapPage(true);
});

addEventListener("afterprint", () => {
  byId("printed")?.remove();
  document.adoptedStyleSheets = [];
  swapPage(false);
});
