"""Every warning that an answer can carry. A key is its code, and after a dot which of that code's wordings."""

MESSAGES = {
    "absent_report": (
        "The data have no row for {names}, which counts as zero reports. If those rows were filtered "
        "out, the answer is wrong."
    ),
    "answering_contradicted": (
        "For {names}, the gap depends by more than chance on what is assumed of who answers. So at least one such"
        " assumption is wrong, and the data can't say which. Rely on one only if you know it from how people were"
        " asked. With no `answering`, the intervals allow for both."
    ),
    "answering_contradicted.outcome": (
        "The outcomes of those who answered differ from everyone's by more than chance. So they did not answer at"
        " random, and the figures are biased. Draw a sample, and follow up until nearly all of it has answered."
    ),
    "clipped": (
        "For {names}, the corrected {rate} fell outside the possible range and was moved to its edge. Noise does this "
        "to a rate near either end; so does naming the wrong mechanism."
    ),
    "constant_outcome.0": ("The {rate} is 0 in every group, so the gaps of 0 say little, and no ratio is defined."),
    "constant_outcome.1": "The {rate} is 100% in every group, so the gaps of 0 say little.",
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
    "heavy_tails": (
        "For {names}, a few large values or weights carry most of the variance, so the intervals may be too narrow and"
        " there is no pass. Collect more rows, or cap the values by a rule set beforehand."
    ),
    "heavy_tails.unchecked": (
        "A few large values or weights can make a pass too easy, and these sums can't show whether they do. Add the"
        " sums of fourth powers, as the product's own query does."
    ),
    "little_overlap": (
        "Only {share} of the people of two groups are in segments that hold both, and the adjusted gap is about those"
        " alone. Use coarser segments."
    ),
    "little_overlap.controls": (
        "The controls of {names} barely overlap everyone else's, so the adjusted gap rests on extrapolation. Check that"
        " no control stands in for the group."
    ),
    "depends_on_form": (
        "For {names}, the adjusted and the linear figures differ by more than chance, so the controls do not act "
        "linearly. The verdict rests on the adjusted ones, which allow for curves but not for sharp cut-offs."
    ),
    "rows_left_out.controls": (
        "{rows:,} rows lack a control and were left out: {parts}. All the figures are about the others."
    ),
    "undetermined_rate.controls": (
        "For {names}, the data can't tell the adjusted gap: the controls leave too little that tells the groups apart."
        " Use fewer controls, or more rows."
    ),
    "low_response": (
        "Only about {share} of those who were drawn answered. If the groups answer unequally, the figures are biased."
        " For an unweighted, unadjusted rate with a proxy, leave out `answering` to allow for that."
    ),
    "member_fails": "The merged groups pass, but before merging a comparison of {names} fails.",
    "mechanism_mismatch": (
        "These data can't have come from this mechanism: they imply impossible counts for {names}. So there is no pass"
        " or fail, and no figure here can be relied on. Check its ε and its groups, and that no rows were filtered out"
        " or relabelled."
    ),
    "mechanism_mismatch.counts": (
        "For {names}, a count is further below 0 than this noise explains. So there is no pass or fail, and no figure"
        " here can be relied on. Check that `noise_deviation` is the standard deviation, and not the scale."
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
        "{names} counts as a group, but looks like a code for a missing attribute. If it is one, "
        "give that row a null name. For a table, name it with `missing`."
    ),
    "possible_total": "The sums of {name} are those of all the other rows together. If that is a total, remove it.",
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
    "rows_left_out": "{rows:,} rows had no outcome and were left out: {parts}. The figures are about the others.",
    "score_reversed": (
        "The AUC is under 0.5, so a low score goes with a positive label, and each threshold selects the wrong side."
        " Negate the score, or take the other label as the positive one."
    ),
    "segment_fails": "The adjusted gaps pass, but {names} fails when judged alone. See `segments=each`.",
    "shares_assumed": (
        "With no proxy and no shares, the groups are taken to be equally large. The chances to ask do not depend much"
        " on that."
    ),
    "shares_rescaled": "The shares summed to {total:.6g} and were rescaled to 1.",
    "similar_names": (
        "Some names differ only in letter case or spaces, and count as different groups. If they are one "
        "group, add their rows together, but only if there was no noise. An audit can always `combine` them."
    ),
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
    "threshold_outside": (
        "The scores run from {low:g} to {high:g}, so the threshold {threshold:g} treats everyone alike."
    ),
    "tiny_cells.request": (
        "The request at the end of the report has rows of fewer than {fewest} people ({rows:,} of them), from which a "
        "person's own outcome can be read. Before you publish the report, make it again with `omit_request=True`."
    ),
    "tiny_cells.table": (
        "The report shows figures for fewer than {fewest} people in {names}, which can give their outcomes away. Merge "
        "small groups with `combine`."
    ),
    "total_left_out": "{names} is the sum of other rows, and was left out.",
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
    "wide_tolerance": (
        "The tolerance, {tolerance:g}, is larger than a typical value of this metric, {typical:.3g}. It is in the "
        "metric's own units, and not in points or percent."
    ),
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
    "counts_of_reports": "These are counts of reports. Audit them with `mechanism={file!r}`.",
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
    "filtered_rows": (
        "{rows:,} rows are hidden or filtered out in the sheet, and were counted all the same. To keep only some rows,"
        " give `where`."
    ),
    "forgotten_count.title": (
        "Each row was counted as one person. If column {titles} says how many it stands for, give `count`."
    ),
    "forgotten_count.weight": (
        "Column {weight!r} holds whole numbers, and each row was counted as one weighted person. If it says how many"
        " people a row stands for, give it as `count`. A survey's weights are not counts."
    ),
    "forgotten_count": (
        "Each combination of values occurs once, as in a table of counts, and each row was counted as one person. If"
        " {which} {titles} says how many it stands for, give `count`."
    ),
    "hidden_sheet": "The sheet that was read, {name!r}, is hidden in the workbook.",
    "intersection_emptied": "A report is about the whole intersection. It is in {names}, and the rest are emptied.",
    "intersection_emptied.partial": (
        "{rows:,} rows lack one attribute, and so get no report. Their others were emptied."
    ),
    "label_only": (
        "`positive` was applied to the label only. If a low score is the positive one, give `below=True` too."
    ),
    "legacy_encoding": "{file} is not UTF-8, and was read as Windows-1252. If the names look wrong, give `encoding`.",
    "missing_code": (
        "In column {column!r}, {code:g} stands apart from every other value and looks like a code, but was read as a"
        " number. If those people have no outcome, add `missing_outcome='{code:g}'`."
    ),
    "no_group": "Rows with no group: {rows:,}. They count as people who did not answer.",
    "no_group.partial": (
        "Rows with no group: {rows:,}. They count as people who did not answer. Of those, {partial:,} gave some"
        " attributes, and count in an audit of those alone."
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
    "repeated_header": "The header is repeated in {rows:,} rows, which were not counted.",
    "repeated_people": (
        "{name} repeats its values, and rows that share one share their {column!r}. Each of those rows was randomized"
        " anew, so a majority vote gives the truth away. If it says who a row is about, discard this copy and give it"
        " as `person`; otherwise remove it."
    ),
    "forgotten_count.copy": (
        "{name} looks like a count of people, but each row was randomized once, as one person. If a row stands for"
        " several, this copy can't be audited: privatize a table with a row for each."
    ),
    "rounded_rates": (
        "Column {column!r} seems to be rounded to {points:g} points, which matters with so many people, and the"
        " intervals do not allow for it. Give `events` if you have them."
    ),
    "rows_kept": "`where` keeps {kept:,} of the {lines:,} rows.",
    "short_rows": "{rows:,} rows have fewer cells than the header; the last ones were read as empty.",
    "similar_names.merged": "In column {column!r}, {spellings} were counted as one {noun}, {name!r}.",
    "sorted_rows": (
        "Neighbouring rows tend to share their group, so their order gives it away: shuffle them before you hand them"
        " over. If a person has several rows, give `person`."
    ),
    "table_changed": (
        "The table has changed since {name} was written. If its groups are no longer reports, delete that file."
    ),
    "twin_column": "{name} gives the true {column!r} away, and is unchanged in the copy. Remove it.",
    "unusable_proxy": "{rows:,} of the {lines:,} rows have an unusable proxy, and count as unmatched.",
    "unused_option.decimal": "`decimal` is not used: no column that was read holds numbers as text.",
    "unused_option.encoding": "`encoding` is not used: {file} is not a text file.",
    "unused_option.keyed_by": "`keyed_by` does not change the query. Give it again when you audit the result.",
    "unused_option.dates": (
        "The query gives each day as it is written. Give `every` and the date's flags again when you audit it."
    ),
    "unused_option.mechanism_file": "{name} is about {names}, which is not the `group`, so it was not used.",
    "unused_option.missing_outcome": "`missing_outcome` matches no row.",
    "unused_option.value": "`{option}={value!r}` matches no row.{hint}",
    "unmatched_value": "`where` finds no row whose {column!r} is {value!r}. Its commonest values are {held}.",
    "value_for_everyone": (
        "Each row's value was taken as that of every person it stands for. If it is their mean, the intervals are too"
        " narrow. If it is the share of them who had an outcome, give it as `rate`."
    ),
    "weak_mechanism": "This mechanism {strength}, so a report can all but give the group away.",
}
"""Those that only a table's reader or writer gives."""
