// Randomizes a person's group on their own device, so that only the report ever leaves it.
// Call it once for each person and keep the report: every further one spends ε again.

const RANGE = 2 ** 53;

/**
 * @param mechanism As the API writes it, with its `groups`.
 * @param trueGroup One of those groups, or null for no answer. For a product, an array with a value for each
 *   attribute, or those values joined by " × ".
 * @returns The report: a name, or a pattern such as "0110". A product's has the form of `trueGroup`.
 */
export function randomize(mechanism, trueGroup) {
  if (mechanism?.type === "product") return eachAttribute(mechanism.attributes, trueGroup);
  const draw = Object.hasOwn(DRAWS, mechanism?.type) && DRAWS[mechanism.type];
  insist(draw, `The mechanism's type must be product, ${Object.keys(DRAWS).join(", ")}.`);
  const { groups } = mechanism;
  insist(Array.isArray(groups) && groups.length > 1, "The mechanism needs its `groups`.");
  insist(new Set(groups).size === groups.length, "The mechanism lists a group twice.");
  if (trueGroup === null || trueGroup === undefined) return null;
  // No message holds the true value, since errors often get sent to a server.
  insist(groups.includes(trueGroup), "The answer is not among the mechanism's groups. Use null for no answer.");
  return draw(mechanism, groups.indexOf(trueGroup));
}

const DRAWS = {
  none: ({ groups }, truth) => groups[truth],

  randomized_response(mechanism, truth) {
    const { groups } = mechanism;
    const other = (truth + 1 + below(groups.length - 1)) % groups.length;
    return groups[happens(chanceOfAnother(mechanism)) ? other : truth];
  },

  unary_encoding({ groups, epsilon, variant }, truth) {
    insist(["optimized", "symmetric"].includes(variant ?? "optimized"), "The variant is optimized or symmetric.");
    const symmetric = variant === "symmetric";
    const flip = 1 / (1 + Math.exp(checked(epsilon) / (symmetric ? 2 : 1)));
    return pattern(groups, (at) => (at === truth ? !happens(symmetric ? flip : 0.5) : happens(flip)));
  },

  subset_selection({ groups, epsilon, subset_size: size }, truth) {
    const fits = Number.isInteger(size) && size > 0 && size < groups.length;
    insist(fits, "The mechanism needs a `subset_size` below its number of groups.");
    const without = (groups.length - size) * Math.exp(-checked(epsilon));
    const chosen = happens(without / (size + without)) ? [] : [truth];
    const others = [...groups.keys()].filter((at) => at !== truth);
    while (chosen.length < size) chosen.push(...others.splice(below(others.length), 1));
    return pattern(groups, (at) => chosen.includes(at));
  },

  transition_matrix({ groups, reports, matrix }, truth) {
    const names = reports ?? groups;
    const fits = (row) => row.length === names.length && row.every((p) => p >= 0) && Math.abs(sum(row) - 1) <= 1e-6;
    insist(matrix?.length === groups.length && matrix.every(fits), "Each group needs a row of chances that sum to 1.");
    let left = (below(RANGE) / RANGE) * sum(matrix[truth]);
    const at = matrix[truth].findIndex((chance) => (left -= chance) < 0);
    return names[at < 0 ? matrix[truth].findLastIndex((chance) => chance > 0) : at];
  },
};

function eachAttribute(attributes, trueGroup) {
  if (trueGroup === null || trueGroup === undefined) return null;
  const values = Array.isArray(trueGroup) ? trueGroup : String(trueGroup).split(" × ");
  insist(values.length === attributes?.length, "Give a value for each of the product's attributes.");
  const reports = attributes.map(({ mechanism }, at) => randomize(mechanism, values[at]));
  if (reports.includes(null)) return null;
  return Array.isArray(trueGroup) ? reports : reports.join(" × ");
}

function chanceOfAnother({ groups, epsilon, gamma, keep_probability: keep }) {
  const given = [epsilon, gamma, keep].filter((value) => value !== null && value !== undefined);
  insist(given.length === 1 && Number.isFinite(given[0]), "Give one number: `epsilon`, `gamma` or `keep_probability`.");
  const others = groups.length - 1;
  let chance = 1 - keep;
  if (Number.isFinite(epsilon)) chance = others / (others + Math.exp(epsilon));
  if (Number.isFinite(gamma)) chance = others * gamma;
  insist(chance >= 0 && chance < others / groups.length, "The true group must be the likeliest report.");
  return chance;
}

function checked(epsilon) {
  insist(Number.isFinite(epsilon) && epsilon > 0, "`epsilon` must be a number above 0.");
  return epsilon;
}

// Uniform on 0 … size − 1. Draws from the incomplete last stretch are thrown away, or low numbers would be favoured.
function below(size) {
  const limit = RANGE - (RANGE % size);
  for (;;) {
    const [high, low] = crypto.getRandomValues(new Uint32Array(2));
    const draw = (high >>> 11) * 2 ** 32 + low;
    if (draw < limit) return draw % size;
  }
}

const happens = (chance) => below(RANGE) < chance * RANGE;
const pattern = (groups, has) => groups.map((_, at) => Number(has(at))).join("");
const sum = (values) => values.reduce((total, value) => total + value, 0);

function insist(holds, message) {
  if (!holds) throw new RangeError(message);
}
