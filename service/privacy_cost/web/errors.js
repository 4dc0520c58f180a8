// Errors, each beside the field that it is about.

import { element } from "./dom.js";

export class FieldError extends Error {
  constructor(field, message) {
    super(message);
    this.field = field;
  }
}

export function checkFields(form) {
  for (const field of form.elements) {
    if (!field.name || !field.checkVisibility()) continue;
    if (!field.validity.valid) throw new FieldError(field, field.validationMessage);
    if (field.tagName === "SELECT" && !field.value) throw new FieldError(field, "Choose one.");
  }
}

export function clearErrors(panel) {
  panel.querySelectorAll(".error").forEach((node) => node.remove());
  for (const field of panel.querySelectorAll("[aria-invalid]")) {
    field.removeAttribute("aria-invalid");
    field.removeAttribute("aria-describedby");
  }
}

export function showError(panel, field, message) {
  const id = `error-${panel.id}-${panel.querySelectorAll(".error").length}`;
  const note = element("p", { className: "error", role: "alert", id }, message);
  if (!field) return panel.querySelector(".output").prepend(note);
  field.setAttribute("aria-invalid", "true");
  field.setAttribute("aria-describedby", id);
  field.closest(".group, .field").append(note);
}
