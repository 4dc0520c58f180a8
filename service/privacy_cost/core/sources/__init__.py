"""Sources of group information. Each gives every row of a tally a weight for every group."""
