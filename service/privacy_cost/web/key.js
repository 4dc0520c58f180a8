// Asking for the service's key.

import { hasKey, useKey } from "./api.js";
import { byId } from "./dom.js";

const KEPT = "It stays in this tab's memory, and never goes into a link.";
const say = (text) => (byId("key-note").textContent = text);

export function askForKey() {
  byId("key-form").hidden = false;
  say(hasKey() ? "That key was refused." : KEPT);
  if (document.activeElement === document.body) byId("key").focus();
}

export const stopAskingForKey = () => (byId("key-form").hidden = true);

export function whenKeyIsGiven(tryAgain) {
  byId("key").addEventListener("input", () => say(KEPT));
  byId("key-form").addEventListener("submit", (event) => {
    event.preventDefault();
    const key = byId("key").value.trim();
    const odd = key.match(/[^ -~]/u);
    if (odd) return say(`A key can't hold the character ${odd[0]}. Paste it again, without any quotes around it.`);
    useKey(key);
    say(KEPT);
    tryAgain();
  });
}
