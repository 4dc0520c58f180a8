"""The warnings that only describe; `trouble.py` has the others.

A key is its code, and after a dot which of that code's wordings."""

MESSAGES = {
    "absent_report": (
        "The data have no row for {names}, which counts as zero reports. If those rows were filtered "
        "out, the answer is wrong."
    ),
    "answering_contradicted.either": (
        "For {names}, the gap depends by more than chance on what is assumed of who answers. So at least one such"
        " assumption is wrong, and the data can't say which. The intervals allow for both."
    ),
    "clipped": (
        "For {names}, the corrected {rate} fell outside the possible range and was moved to its edge. Noise does this "
        "to a rate near either end; so does naming the wrong mechanism."
    ),
    "constant_outcome.some": "The {rate} is the same for everyone, so its gaps of 0 say little.",
    "heavy_tails.weights": (
        "These sums can't show whether a few large weights carry the variance. Add `sum_hhhh`, as the product's own"
        " query does."
    ),
    "failed_fits": (
        "Up to {failed:,} of {replicates:,} replicates had a fit with no unique solution. The empirical "
        "figures leave them out, which can flatter them."
    ),
    "fragile_pass.misreporting": (
        "The pass is fragile: it {withstands}. To allow for what is plausible, give `max_misreport`."
    ),
    "fragile_pass.nonresponse": (
        "The pass is fragile: it {withstands}. To allow for what is plausible, give `max_response_ratio`."
    ),
    "gap_reversed": (
        "For {names}, the gap in the {rate} changes sign once it is adjusted (Simpson's paradox). Which "
        "one counts depends on whether what it is adjusted for is a legitimate reason for the difference."
    ),
    "rows_left_out.factors": "Left out for lacking a factor: {rows:,} rows. All the figures are about the others.",
    "rows_left_out.controls": (
        "Left out for lacking a control: {rows:,} rows ({parts}). All the figures are about the others."
    ),
    "undetermined_rate.controls": (
        "For {names}, the data can't tell the adjusted gap: the controls leave too little that tells the groups apart."
        " Use fewer controls, or more rows."
    ),
    "low_response": (
        "Only about {share} of those who were drawn answered. If the groups answer unequally, the figures are biased."
        " For an unweighted, unadjusted rate with a proxy, leave out `answering` to allow for that."
    ),
    "missing_at_random": (
        "Declining to answer is assumed to depend on the group alone. If it also depends on the "
        "outcome, gaps are biased. For a 0/1 metric, `max_response_ratio` bounds that."
    ),
    "missing_at_random.scores": (
        "Declining to answer is assumed to depend on the group alone. If it also depends on the score or the label,"
        " the figures are biased."
    ),
    "missing_equally": (
        "{share} of the rows have no report, and are taken to be missing equally from all groups. Give "
        "`response_rates` if the groups differ."
    ),
    "near_horizon": "Only {left:,} more periods fit the horizon. After that, start a new monitor.",
    "no_long_tail": "The minority's subpopulations are no rarer than the majority's, so there is no long tail.",
    "not_four_fifths": (
        "These ratios are against everyone's rate, which lies between the groups'. That is laxer than "
        "the four-fifths rule, which compares each group with the highest rate. For that, use `compare_to=highest`."
    ),
    "not_optimal": "The design is certified only to within {gap} of the optimum. Merging very small groups helps.",
    "one_sided_gap": (
        "For some groups a gap this large is impossible in one or both directions, since a rate would "
        "leave its possible range. The plan covers the gaps that are possible."
    ),
    "overdispersion": (
        "From period to period the gaps vary {ratio:.2g} times as much as sampling explains, as when people have"
        " several rows, days differ or a gap jumps. The intervals were widened for it. If the same people recur, say so"
        " with `same_people`."
    ),
    "partial_answers": (
        "Some people gave the attributes that are audited, and not the others. They count as unknown here, since the"
        " mechanism, the proxy or the response rates are of whole intersections."
    ),
    "possible_missing_code": (
        "{names} counts as a group, but looks like a code for no answer. People who decline go in `response_rates`."
    ),
    "precision_loss": (
        "The values are so large beside their spread that the sums keep few digits of the variance. "
        "Subtract a constant from each value before adding them up."
    ),
    "proxy_only": (
        "Nobody's group is known, and a proxy alone settles nothing: its errors are tied to the outcome, so the usual"
        " methods can shrink, inflate or reverse a gap, and the truth need not lie between them. Ask a sample for their"
        " group. `/v1/plan/whom-to-ask` says whom."
    ),
    "repeated_looks": (
        "The periods were added up, and these intervals hold for one look. An audit that is repeated as data come in"
        " will pass or fail by chance on some day. Use `/v1/monitor`."
    ),
    "response_leak": (
        "The response rates differ, so declining to answer says something about a person's group. ε does "
        "not cover that."
    ),
    "response_rates_mismatch": (
        "The response rates imply {implied:,.0f} people, but the data hold {rows:,.0f}. Check "
        "the rates, and the row with no report."
    ),
    "rows_left_out.outcome": (
        "Left out for having no outcome: {rows:,} rows ({parts}). The figures are about the others."
    ),
    "score_reversed": (
        "The AUC is under 0.5, so a low score goes with a positive label, and each threshold selects the wrong side."
        " Negate the score, or take the other label as the positive one."
    ),
    "shares_assumed": (
        "With no proxy and no shares, the groups are taken to be equally large. The chances to ask do not depend much"
        " on that."
    ),
    "shares_rescaled": "The shares summed to {total:.6g} and were rescaled to 1.",
    "similar_names.described": "Some names differ only in letter case or spaces, and count as different groups.",
    "skewed_loss.guarded": (
        "For {names}, a few large values may carry the mean. The intervals allow for that, and a pass needs more rows."
    ),
    "skewed_loss.unguarded": (
        "For {names}, a few large values may carry the mean, and a sample that misses them passes "
        "too easily. If no value is below 0, say so with `nonnegative`, and the intervals will allow for that."
    ),
    "small_sample.events": (
        "For {names}, fewer than 5 events or non-events are expected for the {rate}, so the tests "
        "and intervals are only approximate."
    ),
    "small_sample.labels": "For {names}, there are fewer than 30 positives or negatives, so the {rate} is rough.",
    "small_sample.rows": (
        "For {names}, there are fewer than 30 rows for the {rate}, so the tests and intervals are only approximate."
    ),
    "small_sample.plan": (
        "{rows:,.0f} rows leave too few effective rows or events in {names} for the normal "
        "approximation. Treat the figures as rough."
    ),
    "small_sample.pilot_variance": (
        "For {names}, the pilot's variance rests on fewer than 30 rows, so the figures are rough. Use a larger pilot."
    ),
    "small_sample.pilot_size": (
        "For {names}, noise leaves the group's size in the pilot unsure, so the figures are rough. Use a larger one."
    ),
    "small_sample.simulation": (
        "At some γ the experiment is clearly away from the theory, which is a limit for large "
        "samples. It is reached more slowly as γ nears 1/2."
    ),
    "unusual_attributes": (
        "Local Law 144 asks for tables by sex, by race or ethnicity and by both. These attributes are called {names}."
    ),
    "unattainable": (
        "At some ε no private learner has an error as low as `max_error`, so the floor's discrepancy is "
        "about no learner."
    ),
    "undefined_ratio": "For {names}, the mean may be negative, so a ratio means nothing. Use `max_gap`.",
    "undetermined_rate.exact": (
        "For {names}, the data can't tell the {rate}: the group has no rows that it counts, or "
        "too few. Collect more rows. Merging small groups with `combine` helps too."
    ),
    "undetermined_rate.noisy": (
        "For {names}, the data can't tell the {rate}: the rows that it counts are absent, or "
        "lost in the noise. Collect more rows. Merging small groups with `combine` helps too, but never relabel their"
        " reports."
    ),
    "undetermined_rate.adjusted": (
        "For {names}, the data can't tell the adjusted gap in the {rate}: too few segments "
        "hold both groups. Use coarser segments."
    ),
    "undetermined_rate.periods": (
        "For {names}, the data can't tell the gap: too few periods hold enough of both groups to compare them. Collect"
        " more rows, or use longer periods."
    ),
    "undetermined_rate.proxy": (
        "For {names}, the data can't tell the {rate}: among those who answered, the proxy does not tell the group from"
        " the others well enough to say who the nonrespondents are. More answers, a sharper proxy or merging small"
        " groups would help; so would a drawn sample in which all answer. Audit that with"
        " `answering=at_random`."
    ),
    "unreported_row_absent": (
        "There is no row for the people with no report, so everyone's rate is uncertain too. Add "
        "that row, with no name; its count may be zero."
    ),
    "unused_column": "The column {names} was not used.",
    "unused_field.central": "Noise on counts is priced only for counts or `rates`, so `sample_size` is not used.",
    "unused_field.goal": "`{option}` has no effect on this plan.",
    "unused_field.metric": "`metrics` takes the place of the population's own metric, so {metric} is not judged.",
    "unused_field.reference": "Against everyone or the highest rate, `reference` has no effect on the gaps.",
    "unused_field.proxy": "This route does not use the proxy. `/v1/audit` and `/v1/plan/whom-to-ask` do.",
    "unused_field.seed": "With no `replicates` nothing is simulated, so `seed` is not used.",
    "unused_field.response_rates": "Data keyed by `true_group` are complete, so `response_rates` is not used.",
    "unused_field.power": "`bound_gap` uses `confidence`; `power` is not used.",
    "unused_field.training_power": "`power` is that of a later audit, so it is not used without `audit_size`.",
    "unpaired": (
        "The data do not say on whom each candidate agrees with the baseline, so the widening's interval allows for the"
        " worst. Aggregate the table with `baseline` for a narrower one."
    ),
    "unused_field.sample_size": "This route finds the sample size; `sample_size` is not used.",
    "unused_field.sums_of": "These rows leave no doubt of what they are, so `sums_of` is not used.",
    "zero_variance.audit": "For {names}, every row has the same value, so the interval has no width.",
    "zero_variance.plan": (
        "The metric does not vary within {names}. If that is an accident of few rows, the figures "
        "understate that group's variance."
    ),
}

TABLE_MESSAGES = {
    "counted_as_no": (
        "{value!r} was counted as a no. If it means that there is no outcome, give it as `missing_outcome`."
    ),
    "file_replaced.copy": (
        "{name} was replaced. If the earlier copy was of these people and anyone got it, this second draw spends ε"
        " again."
    ),
    "file_replaced.sample": (
        "{name} was replaced. If people were asked from an earlier draw, this one does not fit them."
    ),
    "files_added": (
        "Several files have rows for the period {period}, which were added up. They must be different people."
    ),
    "whole_weights": (
        "Column {weight!r} holds whole numbers, and each row was counted as one weighted person. If it says how many"
        " people a row stands for, give it as `count`. A survey's weights are not counts."
    ),
    "hidden_sheet": "The sheet that was read, {name!r}, is hidden in the workbook.",
    "intersection_emptied": "A report is about the whole intersection. It is in {names}, and the rest are emptied.",
    "intersection_emptied.partial": (
        "In {rows:,} rows one attribute is missing, so there is no report, and the others were emptied."
    ),
    "label_only": (
        "`positive` was applied to the label only. If a low score is the positive one, give `below=True` too."
    ),
    "legacy_encoding": "{file} is not UTF-8, and was read as Windows-1252. If the names look wrong, give `encoding`.",
    "no_group": "Rows with no group: {rows:,}. They count as people who did not answer.",
    "no_group.partial": (
        "Rows with no group: {rows:,}. They count as people who did not answer. Of those, {partial:,} gave some"
        " attributes, and count in an audit of those alone."
    ),
    "no_leaves": (
        "This query follows curves in the controls, but no sharp cut-off, so its verdict may be withheld. To follow"
        " those, give `sample`, a file with some thousands of the table's rows."
    ),
    "noise_spent": (
        "Each run draws new noise, and spends ε = {epsilon:g} again. Keep this output, and release no other. Notes on"
        " the groups are withheld, and no totals were looked for among them, since either could give a person away. To"
        " check the table, run this without `central_epsilon` where the output stays private."
    ),
    "noise_spent.no_group": "Any rows with no group were left out; if there may be some, drop `keyed_by`.",
    "noise_spent.no_outcome": "Any rows with no outcome were left out.",
    "option_replaced": "`{option}` replaces the request's own value, {old}.",
    "partial_period": "The last {every} has data only up to {last}, and will change. Look when a {every} is over.",
    "periods_as_numbers": (
        "The periods were read as whole numbers. If they are a spreadsheet's serial dates, give `every=day`."
    ),
    "periods_as_numbers.order": (
        "`date_order` is not used: the periods are whole numbers. If they are dates, give `date_format`."
    ),
    "query_result": "A query's result was read as it is. The columns that you name are taken to be those of its query.",
    "repeated_header": "The header is repeated in {rows:,} rows, and was not counted there.",
    "rows_kept": "The filter `where` keeps {kept:,} of the {lines:,} rows.",
    "table_changed": (
        "The table has changed since {name} was written. If its groups are no longer reports, delete that file."
    ),
    "unusable_proxy": "{rows:,} of the {lines:,} rows have an unusable proxy, and count as unmatched.",
    "unused_option.decimal": "`decimal` is not used: no column that was read holds numbers as text.",
    "unused_option.encoding": "`encoding` is not used: {file} is not a text file.",
    "unused_option.keyed_by": "`keyed_by` does not change the query. Give it again when you audit the result.",
    "unused_option.dates": (
        "The query gives each day as it is written. Give `every` and the date's flags again when you audit it."
    ),
    "unused_option.mechanism_file": "{name} is about {names}, which is not the `group`, so it was not used.",
    "unused_option.value": "`{option}={value!r}` matches no row.",
    "unused_option.where": "`where` finds no row whose {column!r} is {value!r}. Its commonest values are {held}.",
    "value_for_everyone": (
        "Each row's value was taken as that of every person it stands for. If it is their mean, the intervals are too"
        " narrow. If it is the share of them who had an outcome, give it as `rate`."
    ),
    "weak_mechanism": "This mechanism {strength}, so a report can all but give the group away.",
}
"""Those that only a table's reader or writer gives."""
