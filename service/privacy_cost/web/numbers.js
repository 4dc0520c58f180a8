// Numbers, as the page shows and reads them.

export const whole = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 0 });

export function rounded(value, digits = 3) {
  const notation = value !== 0 && (Math.abs(value) < 1e-6 || Math.abs(value) >= 1e15) ? "scientific" : "standard";
  return value.toLocaleString("en-US", { maximumSignificantDigits: digits, notation });
}

export function percent(value, digits = 3) {
  if (value === 0 || Math.abs(value) >= 1e-4) return `${rounded(100 * value, digits)}%`;
  return value > 0 ? "under 0.01%" : "about 0%";
}

/** As a percentage, rounded up, for a bound. */
export function atMost(value) {
  const unit = 10 ** (Math.floor(Math.log10(value)) - (value < 0.1 ? 1 : 2));
  return percent(Math.ceil(value / unit - 1e-9) * unit);
}

/** To three digits, so that an ε that will do stays one. */
export function roundedUp(value) {
  const unit = 10 ** (Math.floor(Math.log10(value)) - 2);
  return Number((Math.ceil(value / unit - 1e-9) * unit).toPrecision(3));
}

/** Enough significant digits that no value is shown on an edge, or beyond one, where it is not. */
export function digitsToTell(values, edges, most = 12) {
  const told = (value, edge, digits) => {
    if (value === null || Math.abs(value - edge) < 1e-12) return true;
    return (value.toPrecision(digits) - edge) * (value - edge) > 1e-24;
  };
  let digits = 3;
  while (digits < most && !values.every((value) => edges.every((edge) => told(value, edge, digits)))) digits += 1;
  return digits;
}

/** Enough that the highest value does not look like the lowest, within reason. */
export function digitsToPart(values) {
  const known = values.filter((value) => value !== null).sort((one, other) => one - other);
  if (known[0] === known.at(-1)) return 3;
  return [3, 4, 5].find((digits) => known[0].toPrecision(digits) !== known.at(-1).toPrecision(digits)) ?? 6;
}

/**
 * What a field holds, or NaN. A browser's own number field drops a comma, and so reads 0,5 as 5.
 * A comma separates thousands in a whole number, and is otherwise a decimal mark, unless it could be either.
 */
export function numberIn(input) {
  const text = input.value.trim();
  const hasCommaThousands = /^[1-9]\d{0,2}(,\d{3})+$/.test(text);
  const hasPointThousands = /\.\d{3}$/.test(text);
  if (input.inputMode !== "numeric") return hasCommaThousands ? NaN : parsed(text.replace(",", "."));
  if (hasPointThousands) return NaN;
  return parsed(hasCommaThousands ? text.replaceAll(",", "") : text);
}

const parsed = (text) => (/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN);

// 33.3 / 100 is 0.33299999999999996, which would show in a copied request.
export const fraction = (input) => Number((numberIn(input) / 100).toPrecision(15));
