// The buttons that copy the question: as a link, and as a command.

import { asCurl } from "./api.js";
import { button, element } from "./dom.js";

/** `question` reads the form at the click, since the answer on show may be to an older one. */
export function sharingRow({ link, isWhole, question }) {
  const status = element("small", { role: "status" });
  const command = element("pre", { className: "card", hidden: true });

  async function copy(text, otherwise) {
    try {
      await navigator.clipboard.writeText(text);
      status.textContent = "Copied.";
    } catch {
      status.textContent = otherwise; // Browsers offer no clipboard to a page on plain HTTP.
    }
  }

  async function copyCommand() {
    try {
      const [path, request] = await question();
      command.textContent = asCurl(path, request);
    } catch {
      status.textContent = "Nothing was copied, since the form can't be read as it stands.";
      return;
    }
    command.hidden = false;
    copy(command.textContent, "Copy it from below.");
  }

  function forget() {
    status.textContent = "";
    command.hidden = true;
  }

  async function copyLink() {
    await copy(link(), "Copy it from the address bar.");
    if (!isWhole()) {
      status.textContent +=
        " The link leaves out the counts, since some are under 5. To share them, tick the box below them.";
    }
  }

  const buttons = [button("Copy link", copyLink), button("Copy as curl", copyCommand)];
  return { row: element("div", { className: "sharing" }, ...buttons, status, command), forget };
}
