// The service's report of the audit on show: to download, and to print in the page's place.

import { postForPage } from "./api.js";
import { byId, download, element } from "./dom.js";
import { problemText } from "./wording.js";

// Printing can't wait for the service, so the report is fetched once the typing has stopped.
const QUIET_MS = 1500;

let offered = null;

const say = (text) => (byId("report-note").textContent = text);
const sayWhyNot = (error) => say(`There is no report. ${problemText(error)}`);

async function fetched(report) {
  report.html ??= await postForPage("v1/report", report.request, report.signal);
  say("The report is ready to print or download.");
  return report.html;
}

export function offerReport(request, signal) {
  offered = { request, signal };
  say("Preparing the report…");
  setTimeout(prefetch, QUIET_MS, offered);
}

async function prefetch(report) {
  try {
    report.signal.throwIfAborted();
    await fetched(report);
  } catch (error) {
    if (!report.signal.aborted) sayWhyNot(error);
  }
}

byId("download-report").addEventListener("click", async () => {
  try {
    offered.signal.throwIfAborted();
    download("fairness-report.html", await fetched(offered), "text/html");
  } catch (error) {
    if (offered.signal.aborted) say("The form has changed. Wait for the new answer.");
    else sayWhyNot(error);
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
  document.body.append(
    element("div", { id: "printed" }, ...new DOMParser().parseFromString(body, "text/html").body.childNodes),
  );
  swapPage(true);
});

addEventListener("afterprint", () => {
  byId("printed")?.remove();
  document.adoptedStyleSheets = [];
  swapPage(false);
});
